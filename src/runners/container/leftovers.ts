// Labels containers with their owner, and removes those whose owner has died.
import { createHash } from "node:crypto";
import { hostname } from "node:os";
import { isDead, pidNamespace } from "../process/liveness.js";
import { ask, type Engine, removeContainer } from "./engine.js";

/** Machines and containers can share an engine, and a process id means something only among its own. */
function placeLabel(): string {
  return `callseal.place=${createHash("sha256").update(`${hostname()} ${pidNamespace()}`).digest("hex")}`;
}

export function ownerFlags(): string[] {
  return [`--label=${placeLabel()}`, `--label=callseal.owner=${process.pid}`];
}

export async function removeLeftovers(engine: Engine): Promise<void> {
  const owner = engine.podman ? '{{index .Labels "callseal.owner"}}' : '{{.Label "callseal.owner"}}';
  const list = ["ps", "--all", `--filter=label=${placeLabel()}`, `--format={{.ID}} ${owner}`];
  for (const [, id, pid] of (await ask(engine.command, list)).matchAll(/^(\w+) (\d+)$/gm)) {
    if (id && isDead(Number(pid))) await removeContainer(engine, id);
  }
}
