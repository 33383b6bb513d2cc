// A warm call to an isolated module, against tinypool's child process. Both run one child, and neither the gate.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import Tinypool from "tinypool";
import { loadPolicy } from "../dist/policy/index.js";
import { Runners } from "../dist/runners/runners.js";
import { printTable, race, scratchFolder } from "./support/measure.js";

const TARGET_RATIO = 2;
const CALLS = 200;

const folder = scratchFolder();
const file = join(folder, "add.mjs");
writeFileSync(file, "export default ({ a, b }) => String(a + b);");

const rule = loadPolicy({ tools: { add: { risk: "read" } } }, { home: folder }).rule(
  "add",
  undefined,
  "module",
);
const runners = new Runners();
const runner = await runners.get(rule, { kind: "module", file });
const tinypool = new Tinypool({ filename: file, runtime: "child_process", minThreads: 1, maxThreads: 1 });

const repeat = (call) => async () => {
  for (let a = 0; a < CALLS; a++) {
    if ((await call({ a, b: 1 })) !== String(a + 1)) throw new Error("The sum is wrong.");
  }
};
const ms = await race(
  {
    callseal: repeat((args) => runner.ready().then(() => runner.run(args))),
    tinypool: repeat((args) => tinypool.run(args)),
  },
  { rounds: 31, warmUp: 10 },
);
await Promise.all([runners.close(), tinypool.destroy()]);

const ratio = ms.tinypool / ms.callseal;
printTable("A warm isolated call", [
  { "callseal ms": ms.callseal / CALLS, "tinypool ms": ms.tinypool / CALLS, ratio, target: TARGET_RATIO },
]);
if (ratio < TARGET_RATIO) process.exitCode = 1;
