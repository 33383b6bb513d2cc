// An agent that passes a password on. Run as a program, it stops at the approval, as a process that is then restarted.
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { tool } from "@langchain/core/tools";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { createSeal } from "callseal";
import { scriptedModel } from "callseal/testing";
import { createAgent } from "langchain";
import { z } from "zod";
import { MASK, PASSWORD } from "./support.js";

export const CONFIG = { configurable: { thread_id: "thread" } };

export function open(folder, received = []) {
  const policy = { tools: { get: { risk: "read" }, use: { risk: "read" } } };
  const seal = createSeal({ policy, home: join(folder, "home"), onApproval: () => {} });
  const tools = [
    tool(() => `password: ${PASSWORD}`, { name: "get", schema: z.object({}) }),
    tool(({ text }) => received.push(text), { name: "use", schema: z.object({ text: z.string() }) }),
  ];
  const use = (messages) => ({ name: "use", args: { text: MASK.exec(messages.at(-1).text)[0] } });
  const agent = createAgent({
    model: scriptedModel([{ name: "get" }, use, { name: "get" }, use]),
    tools,
    checkpointer: SqliteSaver.fromConnString(join(folder, "threads.db")),
    middleware: [seal.middleware()],
  });
  return { seal, agent };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  await open(process.argv[2]).agent.invoke({ messages: "Go." }, CONFIG);
}
