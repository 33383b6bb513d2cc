// A project's program: it pays once in thread "1" under a limit of one payment, asks for a signature, and reports.
import { tool } from "@langchain/core/tools";
import { MemorySaver } from "@langchain/langgraph";
import { createSecuredAgent } from "callseal";
import { scriptedModel } from "callseal/testing";
import { z } from "zod";

const [, , who] = process.argv;
const schema = z.object({ who: z.string() });
const agent = createSecuredAgent({
  name: "assistant",
  model: scriptedModel(["pay", "wipe"].map((name) => ({ name, args: { who }, id: name }))),
  tools: ["pay", "wipe"].map((name) => tool(() => `ran in ${who}`, { name, description: name, schema })),
  checkpointer: new MemorySaver(),
  policy: {
    tools: { pay: { risk: "write", limits: [{ calls: 1, per: "1h" }] }, wipe: { risk: "destructive" } },
  },
  onApproval: () => {},
});
const { messages } = await agent.invoke({ messages: "Go." }, { configurable: { thread_id: "1" } });
const trace = await agent.seal.trace("1");
console.log(
  JSON.stringify({
    reply: messages[2].content,
    pending: (await agent.seal.pending()).map(({ args }) => args.who),
    traced: [...new Set(JSON.stringify(trace).match(/(?<="who":")\w+/g))],
    agent: trace.events[0].data.agent,
  }),
);
