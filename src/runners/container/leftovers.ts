// Labels containers with their owner, and removes those whose owner has died.
import { createHash } from "node:crypto";
import { existsSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { ask, type Engine, removeContainer } from "./engine.js";

const PID_NAMESPACE = "/proc/self/ns/pid";

/** Machines and containers can share an engine, and a process id means something only among its own. */
function placeLabel(): string {
  const namespace = existsSync(PID_NAMESPACE) ? readlinkSync(PID_NAMESPACE) : "";
  return `callseal.place=${createHash("sha256").update(`${hostname()} ${namespace}`).digest("hex")}`;
}

export function ownerFlags(): string[] {
  return [`--label=${placeLabel()}`, `--label=callseal.owner=${process.pid}`];
}

function isDead(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}

export async function removeLeftovers(engine: Engine): Promise<void> {
  const owner = engine.podman ? '{{index .Labels "callseal.owner"}}' : '{{.Label "callseal.owner"}}';
  const list = ["ps", "--all", `--filter=label=${placeLabel()}`, `--format={{.ID}} ${owner}`];
  for (const [, id, pid] of (await ask(engine.command, list)).matchAll(/^(\w+) (\d+)$/gm)) {
    if (id && isDead(Number(pid))) await removeContainer(engine, id);
  }
}
