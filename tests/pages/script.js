// A user's script, under default settings. It runs the turns that it is given, and ends.
import { createSeal } from "callseal";
import { ask, spyTool, thread, WAYS_IN } from "../support/agents.js";

const { turns, rule, closes } = JSON.parse(process.argv[2]);
const seal = createSeal({ policy: { tools: { deploy: rule } } });
const deploy = spyTool("deploy");
await seal.run(WAYS_IN.middleware({ seal, tools: [deploy], turns }), ask(), thread());
if (closes) await seal.close();
console.log(JSON.stringify(deploy.runs));
