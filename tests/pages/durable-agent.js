// An agent in a process of its own. It takes one step, prints the tool's runs, and exits.
import { join } from "node:path";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { createSeal } from "callseal";
import { ask, resume, spyTool, thread, WAYS_IN } from "../support/agents.js";

const [home, step, args] = process.argv.slice(2);
const transfer = spyTool("transfer");
const agent = WAYS_IN.middleware({
  seal: createSeal({ home, policy: { tools: { transfer: { risk: "destructive" } } } }),
  tools: [transfer],
  turns: [{ name: "transfer", args: JSON.parse(args) }],
  checkpointer: SqliteSaver.fromConnString(join(home, "checkpoints.db")),
});
await agent.invoke(step === "start" ? ask() : resume(), thread());
console.log(JSON.stringify(transfer.runs));
