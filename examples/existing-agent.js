// One line of middleware in an agent that you already have: one call runs, one takes a passkey, one is denied.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { MemorySaver } from "@langchain/langgraph";
import { createSeal } from "callseal";
import { scriptedModel, testApprover } from "callseal/testing";
import { createAgent, tool } from "langchain";
import { z } from "zod";

const transfer = tool(({ to, amount }) => `Sent ${amount} to ${to}.`, {
  name: "transfer",
  description: "Send money.",
  schema: z.object({ to: z.string(), amount: z.number() }),
});

const seal = createSeal({
  home: mkdtempSync(join(tmpdir(), "callseal-example-")),
  service: false,
  policy: {
    tools: {
      transfer: {
        risk: "write",
        destinations: ["to"],
        allow: { amount: { min: 0, max: 5000 } },
        autoApprove: { amount: { max: 100 } },
      },
    },
  },
  // A software passkey stands in for a person. Without onApproval, the link to sign at is printed.
  async onApproval({ id, args }) {
    console.log(`Signing for ${args.amount} with a passkey.`);
    await (await testApprover(seal)).approve(id);
  },
});

const agent = createAgent({
  model: scriptedModel(
    [40, 400, 9000].map((amount) => ({ name: "transfer", args: { to: "ACC-1", amount } })),
  ),
  tools: [transfer],
  checkpointer: new MemorySaver(),
  middleware: [seal.middleware()],
});

const config = { configurable: { thread_id: "payments" } };
const { messages } = await seal.run(agent, { messages: "Pay 40, 400 and 9000 to ACC-1." }, config);
for (const { type, text } of messages) if (type === "tool") console.log(text);

await seal.close();
rmSync(seal.home, { recursive: true });
