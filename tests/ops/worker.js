// One turn of an agent whose state is all in PostgreSQL. It prints how often its tool ran.
import { tool } from "@langchain/core/tools";
import { Command } from "@langchain/langgraph";
import { PostgresSaver } from "@langchain/langgraph-checkpoint-postgres";
import { createSecuredAgent } from "callseal";
import { scriptedModel } from "callseal/testing";
import { z } from "zod";

const { service, checkpoints, resume } = JSON.parse(process.argv[2]);
const checkpointer = PostgresSaver.fromConnString(checkpoints);
await checkpointer.setup();
let runs = 0;
const agent = createSecuredAgent({
  model: scriptedModel([[{ name: "pay" }]]),
  tools: [tool(() => `paid ${++runs}`, { name: "pay", description: "Pays.", schema: z.object({}) })],
  checkpointer,
  policy: { tools: { pay: { risk: "destructive" } } },
  service,
  onApproval: () => {},
});
const input = resume ? new Command({ resume: "wake" }) : { messages: [{ role: "user", content: "Go." }] };
const state = await agent.invoke(input, { configurable: { thread_id: "thread" } });
console.log(JSON.stringify({ runs, paused: Boolean(state.__interrupt__) }));
await Promise.all([agent.seal.close(), checkpointer.end()]);
