// The CLI's commands from start to exit, each beside a script that does the least that its job takes.
// The heap is capped at 64 MB, so a command that holds the whole log fails. Usage: node bench/cli.js [COMMAND ...]
import assert from "node:assert/strict";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { stringify } from "yaml";
import { sideBySide } from "./support/apart.js";
import { CLI, raceCommands, runNode } from "./support/command.js";
import { homeWith, THREAD } from "./support/history.js";
import { folderWith, times } from "./support/inputs.js";
import { printTable } from "./support/measure.js";

const SIZES = [
  { size: 1, rounds: 3 },
  { size: 10, rounds: 1 },
];
const [TOOLS, SIGNED, RECORDS] = [30, 100, 10_000];
const FLOOR = fileURLToPath(new URL("support/floor.js", import.meta.url));

const rule = (n) => ({
  risk: "write",
  allow: { amount: { min: 0, max: 5000 + n }, to: { pattern: "acct-\\d+" } },
  autoApprove: { amount: { max: 100 } },
  examples: [{ args: { amount: 50, to: "acct-1" }, verdict: "agent" }],
});

/** Each command's arguments, what its output must hold, and its peer's job and file. */
function commandsAt(size, home) {
  const log = join(home, "callseal.db");
  const others = RECORDS * size;
  return {
    "policy check": [[], `Examples passed: ${TOOLS * size}\\.`, "parse YAML", "policy.yaml"],
    "policy explain": [["pay7", '{"amount":900,"to":"acct-1"}'], "passkey", "parse YAML", "policy.yaml"],
    "policy learn": [["--out", "learned.yaml"], `${others + SIGNED * size}`, "parse the log", log],
    "policy diff": [[], `${others + SIGNED * size}`, "parse the log", log],
    "audit show": [[], `"task":"${others - 1}"`, "parse the log", log],
    "audit verify": [[], "verified", "hash the log", log],
    "audit export": [["--thread", THREAD], `"acct-29"`, "hash the log", log],
    trace: [["trace.json"], `${SIGNED * size}`, "parse JSON", "trace.json"],
    verify: [["trace.json"], `Receipts: ${SIGNED * size}\\.`, "hash and verify", "trace.json"],
  };
}

const wanted = process.argv.slice(2);
const rows = [];
for (const { size, rounds } of SIZES) {
  const home = await homeWith({ signed: SIGNED * size, others: RECORDS * size });
  const tools = Object.fromEntries(times(TOOLS * size, (n) => [`pay${n}`, rule(n)]));
  const cwd = folderWith([["policy.yaml", stringify({ tools })]]);
  const node = (...args) =>
    runNode(["--max-old-space-size=64", ...args], {
      cwd,
      env: { PATH: process.env.PATH, CALLSEAL_HOME: home },
    });
  writeFileSync(join(cwd, "trace.json"), (await node(CLI, "audit", "export", "--thread", THREAD)).stdout);

  for (const [command, [args, expected, peer, file]] of Object.entries(commandsAt(size, home))) {
    if (wanted.length > 0 && !wanted.includes(command)) continue;
    async function callseal() {
      rmSync(join(cwd, "learned.yaml"), { force: true });
      const run = await node(CLI, ...command.split(" "), ...args);
      assert(new RegExp(expected).test(run.stdout), `${command} printed: ${run.stdout.slice(0, 500)}`);
      return run;
    }
    const result = await raceCommands({ callseal, peer: () => node(FLOOR, peer, file) }, rounds);
    rows.push(...sideBySide({ command, peer }, [{ size }], [result]));
  }
}
printTable(
  `Commands. Size 1 is a policy of ${TOOLS} tools, and a trace of ${SIGNED} signed calls among ${RECORDS} others`,
  rows.sort((a, b) => a.command.localeCompare(b.command)),
);
