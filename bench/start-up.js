// Start-up: the CLI's help against a bare Node, and importing callseal on top of langchain.
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { median, printTable, race } from "./support/measure.js";

const cwd = fileURLToPath(new URL("..", import.meta.url));
const node = (...args) => execFileSync(process.execPath, args, { cwd, encoding: "utf8" });

const { bare, help } = await race(
  { bare: () => node("-e", "0"), help: () => node("dist/cli/main.js", "--help") },
  { rounds: 21 },
);
printTable("callseal --help (target: within 2× of node -e 0)", [
  { "node -e 0, ms": bare, "--help, ms": help, times: help / bare },
]);

// Both imports are timed in one process, so that drift falls on them alike.
const IMPORTS = `
  const start = performance.now();
  await import("langchain");
  const between = performance.now();
  await import("callseal");
  console.log(JSON.stringify({ langchain: between - start, callseal: performance.now() - between }));
`;
const runs = Array.from({ length: 9 }, () => JSON.parse(node("--input-type=module", "-e", IMPORTS)));
printTable("Importing callseal after langchain (target: at most 25% more)", [
  {
    "langchain, ms": median(runs.map(({ langchain }) => langchain)),
    "callseal, ms": median(runs.map(({ callseal }) => callseal)),
    "added, %": median(runs.map(({ langchain, callseal }) => (100 * callseal) / langchain)),
  },
]);
