// An agent in a process of its own. Each run of its tool adds a line to the file `effects`.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { tool } from "@langchain/core/tools";
import { Command, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { createSeal, createSecuredAgent } from "callseal";
import { scriptedModel } from "callseal/testing";
import { z } from "zod";

const options = JSON.parse(process.argv[2]);
const { folder, rule, input = "ask", thread = "thread", calls = 1, ending, asToolNode } = options;
let { survives = 0 } = options;

function pay() {
  appendFileSync(join(folder, "effects"), "paid\n");
  if (ending === "killed" && survives-- === 0) process.kill(process.pid, "SIGKILL");
  return "paid";
}

const model = scriptedModel([Array(calls).fill({ name: "pay" })]);
const tools = [tool(pay, { name: "pay", description: "Pays.", schema: z.object({}) })];
const checkpointer = SqliteSaver.fromConnString(join(folder, `${thread}.db`));
const settings = { policy: { tools: { pay: rule } }, home: join(folder, "home"), onApproval: () => {} };
const agent = asToolNode
  ? new StateGraph(MessagesAnnotation)
      .addNode("model", async ({ messages }) => ({ messages: [await model.invoke(messages)] }))
      .addNode("tools", createSeal(settings).toolNode(tools))
      .addEdge(START, "model")
      .addEdge("model", "tools")
      .compile({ checkpointer })
  : createSecuredAgent({ model, tools, checkpointer, ...settings });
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
