import { z } from "zod";
import { openSeal, spyTool, WAYS_IN } from "../support/agents.js";

export const pay = (amount = 5) => ({ name: "pay", args: { amount } });
export const PASSKEY = { risk: "destructive" };
export const fromContext = ({ context }) => context?.user;
/** A run's config under the user `id`, or under nobody. */
export const as = (id, more) => ({
  configurable: { thread_id: "thread" },
  context: id === undefined ? undefined : { user: { id } },
  ...more,
});
export const awaited = (state) => (state.__interrupt__ ?? []).map(({ value }) => value.callseal?.id ?? value);

export function bank(
  entry,
  turns,
  { way = WAYS_IN.middleware, body = () => "Paid.", checkpointer, ...options } = {},
) {
  const seal = openSeal({ tools: { pay: entry } }, { user: fromContext, ...options });
  const tool = spyTool("pay", z.object({ amount: z.number() }), body);
  const agent = way({ seal, tools: [tool], turns, ...(checkpointer && { checkpointer }) });
  return { seal, agent, runs: tool.runs };
}
