// Shows what a stdio server writes to its standard error: masked, as plain text, and within a rate.

import type { ChildProcess } from "node:child_process";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import type { Readable } from "node:stream";
import { AsyncSlot } from "../../platform/async-slot.js";
import { printable } from "../../visible.js";
import type { ServerSecrets } from "../secrets.js";

const MAX_LINES_A_MINUTE = 1000;
const MAX_HELD_CHARACTERS = 200_000;

const starting = new AsyncSlot<object>();

function linePrinter(name: string): (line: string) => void {
  let [since, count] = [Date.now(), 0];
  return (line) => {
    if (Date.now() - since >= 60_000) [since, count] = [Date.now(), 0];
    if (++count <= MAX_LINES_A_MINUTE) {
      process.stderr.write(`[${name}] ${printable(line.replaceAll("\t", "  "))}\n`);
    } else if (count === MAX_LINES_A_MINUTE + 1) {
      process.stderr.write(
        `callseal: "${name}" wrote over ${MAX_LINES_A_MINUTE} lines in a minute. The rest are left out.\n`,
      );
    }
  };
}

function show(stream: Readable, name: string, secrets: ServerSecrets): void {
  const print = linePrinter(name);
  let held = "";
  let inLongLine = false;

  function release(length: number): void {
    const lines = secrets.mask(held.slice(0, length)).split(/\r?\n/);
    for (const line of lines) if (line) print(line);
    held = held.slice(length);
  }

  stream.setEncoding("utf8").on("data", (chunk: string) => {
    const endsLine = chunk.includes("\n");
    if (inLongLine && !endsLine) return;
    held += inLongLine ? chunk.slice(chunk.indexOf("\n")) : chunk;
    if (endsLine) release(secrets.settledLength(held));
    // The rest of such a line is dropped, since it may start inside a secret.
    inLongLine = held.length > MAX_HELD_CHARACTERS;
    if (inLongLine) release(held.length);
  });
  stream.on("end", () => release(held.length)).resume();
}

/**
 * Shows the piped standard error of the process that `start` spawns. The MCP client gives that stream only once it
 * has connected: too late for a server that fails to start, or that fills the pipe first.
 */
export async function showingStderr<Result>(
  name: string,
  secrets: ServerSecrets,
  start: () => Promise<Result>,
): Promise<Result> {
  function onProcess(message: unknown): void {
    if (starting.getStore() !== secrets) return;
    const { process: child } = message as { process: ChildProcess };
    child.once("spawn", () => child.stderr && show(child.stderr.unpipe(), name, secrets));
  }
  subscribe("child_process", onProcess);
  try {
    return await starting.run(secrets, start);
  } finally {
    unsubscribe("child_process", onProcess);
  }
}
