// `callseal agent` from start to exit, beside a coding agent with no seal and no sandbox, on a loopback stand-in.
// For each file it reads, edits, and checks the edit with a command.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { deepseekStandIn } from "../tests/support/deepseek.js";
import { sideBySide } from "./support/apart.js";
import { CLI, raceCommands, runNode } from "./support/command.js";
import { folderWith, notes, times } from "./support/inputs.js";
import { printTable, scratchFolder } from "./support/measure.js";

const SIZES = [
  { size: 6, rounds: 3 },
  { size: 60, rounds: 1 },
];
const PEER = fileURLToPath(new URL("support/bare-coder.js", import.meta.url));

async function session(args, calls) {
  const files = times(calls / 3, (n) => [`docs/part${n}.md`, `Status: draft\n${notes(4000, n)}`]);
  const turns = files
    .flatMap(([path]) => [
      { name: "read_file", args: { path } },
      { name: "edit_file", args: { path, old_string: "Status: draft", new_string: "Status: final" } },
      { name: "execute", args: { command: `grep Status ${path}` } },
    ])
    .map((call, n) => ({ reasoning: "", content: notes(200, n), calls: [call] }));
  const { baseURL, apiKey, requests, close } = await deepseekStandIn(turns);
  const cwd = folderWith(files);
  const env = {
    PATH: process.env.PATH,
    CALLSEAL_HOME: scratchFolder(),
    DEEPSEEK_BASE_URL: baseURL,
    DEEPSEEK_API_KEY: apiKey,
  };
  const run = await runNode(args, { cwd, env }).finally(close);
  for (const [path] of files) assert.match(readFileSync(join(cwd, path), "utf8"), /^Status: final/);
  assert.equal(requests.length, calls + 1);
  assert.match(requests.at(-1).body.messages.at(-1).content, /Status: final/);
  return run;
}

const results = [];
for (const { size, rounds } of SIZES) {
  const callseal = () =>
    session([CLI, "agent", "--model", "deepseek:deepseek-flash", "--message", "Go."], size);
  results.push(await raceCommands({ callseal, peer: () => session([PEER], size) }, rounds));
}
printTable("The coding agent. The size is the number of calls", sideBySide({}, SIZES, results));
