// An agent in a process of its own. It takes one step in each mode, and prints the runs of its tool.
import { join } from "node:path";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { createSecuredAgent } from "callseal";
import { ask, resume, spyTool, thread } from "../support/agents.js";
import { MODES } from "./model-modes.js";

const [home, step, baseURL, apiKey] = process.argv.slice(2);
Object.assign(process.env, { DEEPSEEK_BASE_URL: baseURL, DEEPSEEK_API_KEY: apiKey });
const pay = spyTool("pay");
const agent = createSecuredAgent({
  model: "deepseek:deepseek-v4-pro",
  tools: [pay],
  home,
  policy: { tools: { pay: { risk: "destructive" } } },
  onApproval: () => {},
  checkpointer: SqliteSaver.fromConnString(join(home, "checkpoints.db")),
});
for (const [mode, run] of Object.entries(MODES))
  await run(agent, step === "start" ? ask(mode) : resume(), thread(mode));
console.log(JSON.stringify(pay.runs));
