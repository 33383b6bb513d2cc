// The authority lives in a service. Its delegation caps each payment, whatever the agent's own policy says.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createSecuredAgent } from "callseal";
import { scriptedModel, testService } from "callseal/testing";
import { tool } from "langchain";
import { z } from "zod";

// A real service on loopback. With `callseal serve`, these values come from its console.
const { url, apiKey, agentKey, close } = await testService({ policy: { maxAmountPerAction: 50 } });

const pay = tool(({ amount }) => `Paid ${amount}.`, {
  name: "pay",
  description: "Pay the supplier.",
  schema: z.object({ amount: z.number() }),
});

const agent = createSecuredAgent({
  model: scriptedModel([30, 80].map((amount) => ({ name: "pay", args: { amount } }))),
  tools: [pay],
  policy: { tools: { pay: { risk: "write" } } },
  service: { url, apiKey, agentKey },
  home: mkdtempSync(join(tmpdir(), "callseal-example-")),
});

const { messages } = await agent.invoke({ messages: "Pay 30, then 80." });
for (const { type, text } of messages) if (type === "tool") console.log(text);

await agent.seal.close();
await close();
rmSync(agent.seal.home, { recursive: true });
