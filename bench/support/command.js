// Whole commands, from the start of Node to its exit.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { inTurns, median } from "./measure.js";

export const CLI = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const REPORT_USAGE = `--import=${new URL("report-usage.js", import.meta.url)}`;

/** Runs Node with `args`, which must succeed. Resolves to `{ stdout, ms, cpuMs, peakMiB }`. */
export async function runNode(args, options) {
  const start = performance.now();
  const child = spawn(process.execPath, [...process.execArgv, REPORT_USAGE, ...args], {
    ...options,
    stdio: ["ignore", "pipe", "inherit", "pipe"],
  });
  const [stdout, usage, [status]] = await Promise.all([
    text(child.stdout),
    text(child.stdio[3]),
    once(child, "exit"),
  ]);
  assert.equal(status, 0, `node ${args.join(" ")} failed: ${stdout.slice(-500)}`);
  return { stdout, ms: performance.now() - start, ...JSON.parse(usage) };
}

/** Each contender resolves to a result of `runNode`. Gives the medians, in the shape that `sideBySide` takes. */
export async function raceCommands(contenders, rounds) {
  const runs = await inTurns(Object.keys(contenders), (name) => contenders[name](), { rounds, warmUp: 0 });
  const medians = (all) =>
    Object.fromEntries(["ms", "cpuMs", "peakMiB"].map((key) => [key, median(all.map((run) => run[key]))]));
  return Object.fromEntries(Object.entries(runs).map(([name, all]) => [name, medians(all)]));
}
