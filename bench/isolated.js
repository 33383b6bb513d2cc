// A warm call to an isolated module, against tinypool's child process: alone, and as an agent's tool. Both run one
// child. Through the middleware, the call is also judged, recorded and redacted; the peer's tool is bare.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { tool } from "@langchain/core/tools";
import Tinypool from "tinypool";
import { z } from "zod";
import { createSeal, isolatedTool } from "../dist/index.js";
import { loadPolicy } from "../dist/internals/policy.js";
import { Runners } from "../dist/internals/tools.js";
import { inTurns, median, printTable, scratchFolder } from "./support/measure.js";
import { alone, inAgent, OUTPUTS } from "./support/runner-calls.js";

const TARGET_RATIO = 2;

const folder = scratchFolder();
const file = join(folder, "outputs.mjs");
writeFileSync(
  file,
  `const outputs = ${JSON.stringify(OUTPUTS)}; export default ({ size }) => outputs[size].output;`,
);

const policy = { risk: "read" };
const home = scratchFolder();
const rule = loadPolicy({ tools: { print: policy } }, { home }).rule("print", undefined, "module");
const runners = new Runners();
const runner = await runners.get(rule, { kind: "module", file });
const seal = createSeal({ home });
const tinypool = new Tinypool({ filename: file, runtime: "child_process", minThreads: 1, maxThreads: 1 });

const fields = { name: "print", description: "Prints.", schema: z.object({ size: z.string() }) };
const WAYS = {
  alone: (args, output) => [
    alone(() => runner.ready().then(() => runner.run(args, undefined, () => {})), output),
    alone(() => tinypool.run(args), output),
  ],
  middleware: (args, output) => [
    inAgent(
      { tool: isolatedTool({ ...fields, module: file, policy }), args, middleware: [seal.middleware()] },
      output,
    ),
    inAgent({ tool: tool((input) => tinypool.run(input), fields), args }, output),
  ],
};
const CALLS = { alone: 200, middleware: 10 };

async function meanOfRun(call, calls) {
  let total = 0;
  for (let count = 0; count < calls; count++) total += await call();
  return total / calls;
}

const rows = [];
for (const [way, contendersFor] of Object.entries(WAYS)) {
  for (const [size, { output }] of Object.entries(OUTPUTS)) {
    const contenders = contendersFor({ size }, output);
    const means = await inTurns([0, 1], (index) => meanOfRun(contenders[index], CALLS[way]), {
      rounds: 21,
      warmUp: 10,
    });
    const [ours, theirs] = Object.values(means).map(median);
    const target = way === "alone" && { target: TARGET_RATIO };
    rows.push({
      way,
      output: size,
      "callseal ms": ours,
      "tinypool ms": theirs,
      times: theirs / ours,
      ...target,
    });
  }
}
await Promise.all([runners.close(), seal.close(), tinypool.destroy()]);

printTable("A warm isolated call", rows);
if (rows.some(({ times, target }) => times < target)) process.exitCode = 1;
