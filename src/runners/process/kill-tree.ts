import { readdirSync, readFileSync } from "node:fs";

/** Windows has none, and ends a Node process's children with it. */
export const HAS_PROCESS_GROUPS = process.platform !== "win32";

function parentOf(pid: string): number | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
    return Number(stat.slice(stat.lastIndexOf(")")).split(" ")[2]);
  } catch {
    return undefined;
  }
}

/** Finds those that left the process group, too. Only Linux lists them this cheaply. */
function descendantsOf(root: number): number[] {
  if (process.platform !== "linux") return [];
  const processes = readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .map((name) => ({ pid: Number(name), parent: parentOf(name) }));
  const family = new Set([root]);
  for (const member of family)
    for (const { pid, parent } of processes) if (parent === member) family.add(pid);
  return [...family].slice(1);
}

function kill(target: number): void {
  try {
    process.kill(target, "SIGKILL");
  } catch {
    // It has already ended.
  }
}

export function killGroup(leader: number): void {
  if (HAS_PROCESS_GROUPS) kill(-leader);
}

/** `leader` must be running, and lead its own process group. */
export function killTree(leader: number): void {
  try {
    for (const pid of descendantsOf(leader)) kill(pid);
  } finally {
    kill(HAS_PROCESS_GROUPS ? -leader : leader);
  }
}
