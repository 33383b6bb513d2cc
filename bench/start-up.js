// Start-up: the CLI's help against a bare Node, and importing callseal on top of langchain.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { CLI, runNode } from "./support/command.js";
import { inTurns, median, printTable, race } from "./support/measure.js";

const cwd = fileURLToPath(new URL("..", import.meta.url));

// Timed without runNode, whose preloaded module would slow a bare Node more than the CLI.
const node = (...args) => execFileSync(process.execPath, args, { encoding: "utf8" });
const { bare, help } = await race(
  { bare: () => node("-e", "0"), help: () => assert.match(node(CLI, "--help"), /^Usage: callseal/) },
  { rounds: 21 },
);
printTable("callseal --help (target: within 2× of node -e 0)", [
  {
    "node -e 0, ms": bare,
    "--help, ms": help,
    times: help / bare,
    "node -e 0, MiB": (await runNode(["-e", "0"])).peakMiB,
    "--help, MiB": (await runNode([CLI, "--help"])).peakMiB,
  },
]);

// Both imports are timed in one process, so that drift falls on them alike.
const IMPORTS = `
  import { peakMiB } from "./bench/support/peak.js";
  async function load(name) {
    const start = performance.now();
    await import(name);
    return { ms: performance.now() - start, MiB: peakMiB() };
  }
  console.log(JSON.stringify({ langchain: await load("langchain"), callseal: await load("callseal") }));
`;
const importBoth = async () =>
  JSON.parse((await runNode(["--input-type=module", "-e", IMPORTS], { cwd })).stdout);
const { runs } = await inTurns(["runs"], importBoth, { rounds: 9, warmUp: 0 });
printTable("Importing callseal after langchain (target: at most 25% more)", [
  {
    "langchain, ms": median(runs.map(({ langchain }) => langchain.ms)),
    "callseal, ms": median(runs.map(({ callseal }) => callseal.ms)),
    "added, %": median(runs.map(({ langchain, callseal }) => (100 * callseal.ms) / langchain.ms)),
    "langchain, MiB": median(runs.map(({ langchain }) => langchain.MiB)),
    "with callseal, MiB": median(runs.map(({ callseal }) => callseal.MiB)),
  },
]);
