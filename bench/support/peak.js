import { readFileSync } from "node:fs";

/** The most memory that this process has held, in MiB. */
export function peakMiB() {
  if (process.platform !== "linux") return process.resourceUsage().maxRSS / 1024;
  // On Linux, maxRSS starts at the size of the parent that forked this process.
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1]) / 1024;
}

export function usage() {
  const { user, system } = process.cpuUsage();
  return { cpuMs: (user + system) / 1000, peakMiB: peakMiB() };
}
