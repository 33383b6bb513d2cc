// What Linux says of a process. Elsewhere the figures are NaN.
import { readFileSync } from "node:fs";

const MICROSECONDS_A_TICK = 10_000;

function read(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

/** The CPU time of a process and of all that it started. A busy machine moves it less than it moves the clock. */
export function cpuMicroseconds(pid) {
  const stat = read(pid, "stat");
  if (!stat) return process.platform === "linux" ? 0 : Number.NaN;
  const ticks = stat.split(") ").at(-1).split(" ").slice(11, 15);
  const children = read(pid, `task/${pid}/children`).match(/\d+/g) ?? [];
  const times = [...ticks.map((count) => count * MICROSECONDS_A_TICK), ...children.map(cpuMicroseconds)];
  return times.reduce((sum, time) => sum + time);
}

export function peakMebibytes(pid) {
  return /^VmHWM:\s*(\d+)/m.exec(read(pid, "status"))?.[1] / 1024;
}
