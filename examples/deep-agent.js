// A deep agent hands work to a subagent, which meets the same policy. It needs no key.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { tool } from "@langchain/core/tools";
import { createSecuredDeepAgent } from "callseal/deepagents";
import { scriptedModel } from "callseal/testing";
import { z } from "zod";

const refund = tool(({ amount }) => `Refunded ${amount}.`, {
  name: "refund",
  description: "Refunds an order.",
  schema: z.object({ amount: z.number() }),
});
const clerk = scriptedModel([
  [20, 900].map((amount) => ({ name: "refund", args: { amount } })),
  (messages) =>
    messages
      .slice(-2)
      .map(({ text }) => text)
      .join("\n"),
]);

const agent = createSecuredDeepAgent({
  home: mkdtempSync(join(tmpdir(), "callseal-example-")),
  service: false,
  model: scriptedModel([{ name: "task", args: { subagent_type: "clerk", description: "Refund both." } }]),
  subagents: [
    { name: "clerk", description: "Refunds.", systemPrompt: "Refund.", model: clerk, tools: [refund] },
  ],
  policy: { tools: { refund: { risk: "write", allow: { amount: { max: 100 } }, trustedOutput: true } } },
});

const { messages } = await agent.invoke({ messages: "Refund the two orders." });
console.log(messages.at(-2).text);
await agent.seal.close();
rmSync(agent.seal.home, { recursive: true });
