import { tool } from "@langchain/core/tools";
import { createSecuredAgent } from "callseal";
import { scriptedModel } from "callseal/testing";
import { z } from "zod";

export const ASK = { messages: [{ role: "user", content: "Go." }] };
export const lastReply = ({ messages }) => messages.findLast(({ type }) => type === "tool");
export const codeOf = (reply) => reply.metadata?.callseal?.code ?? "ok";

/** How a thread's payment of 900 is answered when agents are killed, by the number that ends its id. Edits make it 90. */
export const answerIn = (thread) =>
  ["none", "confirm", "edit", "edit by resume"][thread.split("-").at(-1) % 4];

/** An agent that makes `calls` together, once in each thread. `effect` is given the thread's id by "pay". */
export function payingAgent(effect, { rule = { risk: "write" }, calls = ["pay"], args, ...options }) {
  const pay = async ({ amount }, { configurable }) => {
    await effect(configurable.thread_id, amount);
    return "paid";
  };
  const fields = (name) => ({ name, description: name, schema: z.object({ amount: z.number().optional() }) });
  return createSecuredAgent({
    model: scriptedModel([calls.map((name) => ({ name, ...(args && { args }) }))]),
    tools: [tool(pay, fields("pay")), tool(() => "seen", fields("look"))],
    policy: { tools: { pay: rule, look: { risk: "read", trustedOutput: true } } },
    onApproval: () => {},
    ...options,
  });
}
