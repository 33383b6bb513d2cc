import { z } from "zod";
import { ask, openSeal, resume, spyTool, WAYS_IN } from "../support/agents.js";

/** Up to 20 just runs, up to 500 is the customer's to confirm, and the rest takes a passkey. */
export const REFUND = {
  risk: "write",
  editable: ["amount"],
  rules: [
    { require: "args.amount <= 5000", message: "That is too much." },
    { require: "args.amount <= 20", else: "confirm" },
    { require: "args.amount <= 500", else: "passkey" },
  ],
};

export const refund = (amount, order = "A1") => ({ name: "refund", args: { order, amount } });
export const as = (user) => ({ configurable: { thread_id: "chat" }, context: { user } });
export const user = ({ context }) => context?.user && { id: context.user };
export const editTo = (args, name = "refund") => ({ type: "edit", editedAction: { name, args } });

/** An agent that is paused on `calls`, for the user ada. `wake` resumes it with a value. */
export async function shop(calls, { way = WAYS_IN.middleware, policy = REFUND, schema, ...options } = {}) {
  const seal = openSeal({ tools: { refund: policy } }, { user, ...options });
  const shape = schema ?? z.object({ order: z.string(), amount: z.number().positive() });
  const tool = spyTool("refund", shape, ({ amount }) => `Refunded ${amount}.`);
  const agent = way({ seal, tools: [tool], turns: [calls] });
  const paused = await agent.invoke(ask(), as("ada"));
  const [request] = await seal.pending();
  const wake = (value) => agent.invoke(resume(value), as("ada"));
  const amounts = () => tool.runs.map(({ amount }) => amount);
  return { seal, agent, paused, request, id: request?.id, wake, amounts };
}
