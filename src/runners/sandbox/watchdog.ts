// The kernel's limits count memory for each process alone, and exempt root from the count of processes.
import { readdirSync, readFileSync } from "node:fs";
import type { Settings } from "./options.js";

const INTERVAL_MS = 25;

/** A process can end at any moment, and then there is nothing to read. */
export function orNothing<Value>(read: () => Value, nothing: Value): Value {
  try {
    return read();
  } catch {
    return nothing;
  }
}

const readProc = (path: string): string => orNothing(() => readFileSync(`/proc/${path}`, "latin1"), "");
const field = (status: string, name: string): string =>
  new RegExp(`^${name}:\\s*(.*)`, "m").exec(status)?.[1] ?? "0";

/** Oldest first. */
export function childrenOf(pid: number | string, thread = pid): string[] {
  return readProc(`${pid}/task/${thread}/children`).match(/\d+/g) ?? [];
}

/** A process gives up its memory before its children or its parent learn that it has ended. */
export function isExiting(pid: number | undefined): boolean {
  return readProc(`${pid}/statm`).startsWith("0 ");
}

function excess(root: number, { memoryMb, maxProcesses }: Settings): string | undefined {
  const depthOf = (status: string): number => field(status, "NSpid").split("\t").length;
  const hostDepth = depthOf(readProc("self/status"));
  const pids = [String(root)];
  let tasks = 0;
  let kilobytes = 0;
  for (const pid of pids) {
    const status = readProc(`${pid}/status`);
    const threads = orNothing(() => readdirSync(`/proc/${pid}/task`), []);
    if (depthOf(status) > hostDepth) {
      tasks += threads.length;
      for (const kind of ["RssAnon", "RssShmem", "VmSwap"])
        kilobytes += Number.parseInt(field(status, kind), 10);
    }
    if (tasks > maxProcesses) return `${maxProcesses} processes and threads`;
    if (kilobytes > memoryMb * 1024) return `${memoryMb} MB of memory`;
    for (const thread of threads) pids.push(...childrenOf(pid, thread));
  }
  return undefined;
}

/** Reports the limit that a sandbox has passed. Returns the function that stops watching. */
export function watch(
  root: () => number | undefined,
  settings: Settings,
  onExcess: (limit: string) => void,
): () => void {
  const timer = setInterval(() => {
    const pid = root();
    const limit = pid === undefined ? undefined : excess(pid, settings);
    if (limit !== undefined) onExcess(limit);
  }, INTERVAL_MS);
  return () => clearInterval(timer);
}
