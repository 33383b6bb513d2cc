import { existsSync, readlinkSync } from "node:fs";

const PID_NAMESPACE = "/proc/self/ns/pid";

/** A process id means something only in its own namespace. Empty on a system that has none. */
export function pidNamespace(): string {
  return existsSync(PID_NAMESPACE) ? readlinkSync(PID_NAMESPACE) : "";
}

export function isDead(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}
