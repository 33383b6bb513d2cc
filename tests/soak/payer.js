import { tool } from "@langchain/core/tools";
import { createSecuredAgent } from "callseal";
import { scriptedModel } from "callseal/testing";
import { z } from "zod";

export const ASK = { messages: [{ role: "user", content: "Go." }] };
export const lastReply = ({ messages }) => messages.findLast(({ type }) => type === "tool");
export const codeOf = (reply) => reply.metadata?.callseal?.code ?? "ok";

/** An agent that makes `calls` together, once in each thread. `effect` is given the thread's id by "pay". */
export function payingAgent(effect, { rule = { risk: "write" }, calls = ["pay"], ...options }) {
  const pay = async (_, { configurable }) => {
    await effect(configurable.thread_id);
    return "paid";
  };
  const fields = (name) => ({ name, description: name, schema: z.object({}) });
  return createSecuredAgent({
    model: scriptedModel([calls.map((name) => ({ name }))]),
    tools: [tool(pay, fields("pay")), tool(() => "seen", fields("look"))],
    policy: { tools: { pay: rule, look: { risk: "read", trustedOutput: true } } },
    onApproval: () => {},
    ...options,
  });
}
