// An agent that makes its calls, and gets a signal the moment that the last is answered.
import { tool } from "@langchain/core/tools";
import { createSecuredAgent } from "callseal";
import { scriptedModel } from "callseal/testing";
import { z } from "zod";

const { turns, signal, ...options } = JSON.parse(process.argv[2]);
let unanswered = turns.flat().length;

const agent = createSecuredAgent({
  ...options,
  model: scriptedModel(turns),
  tools: [tool(() => "found", { name: "look", description: "Looks.", schema: z.object({ n: z.number() }) })],
  policy: { tools: { look: { risk: "read", cache: true, trustedOutput: true, allow: { n: { max: 100 } } } } },
  middleware: [
    {
      name: "killer",
      async wrapToolCall(request, handler) {
        const reply = await handler(request);
        if (--unanswered === 0) process.kill(process.pid, signal);
        return reply;
      },
    },
  ],
});
await agent.invoke({ messages: "Go." }, { configurable: { thread_id: "thread" }, recursionLimit: 100 });
