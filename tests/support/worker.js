// An agent in a process of its own. Each run of its tool adds a line to the file `effects`.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { tool } from "@langchain/core/tools";
import { Command } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { createSecuredAgent } from "callseal";
import { scriptedModel } from "callseal/testing";
import { z } from "zod";

const { folder, rule, input = "ask", thread = "thread", calls = 1, ending } = JSON.parse(process.argv[2]);

function pay() {
  appendFileSync(join(folder, "effects"), "paid\n");
  if (ending === "killed") process.kill(process.pid, "SIGKILL");
  return "paid";
}

const agent = createSecuredAgent({
  model: scriptedModel([Array(calls).fill({ name: "pay" })]),
  tools: [tool(pay, { name: "pay", description: "Pays.", schema: z.object({}) })],
  checkpointer: SqliteSaver.fromConnString(join(folder, `${thread}.db`)),
  policy: { tools: { pay: rule } },
  home: join(folder, "home"),
  onApproval: () => {},
});
const inputs = {
  ask: { messages: [{ role: "user", content: "Go." }] },
  resume: new Command({ resume: "wake" }),
  retry: null,
};
const { messages } = await agent.invoke(inputs[input], {
  configurable: { thread_id: thread },
  durability: "sync",
});
const replies = messages.filter(({ type }) => type === "tool");
console.log(JSON.stringify(replies.map(({ metadata }) => metadata?.callseal?.code ?? "ok")));
if (ending === "exit") process.exit(0);
