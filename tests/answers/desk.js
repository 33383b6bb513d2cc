import { MemorySaver } from "@langchain/langgraph";
import { vi } from "vitest";
import { openSeal, spyTool, WAYS_IN } from "../support/agents.js";

export const REFUND = { risk: "destructive", summary: "Refund {amount} on order {id}" };
export const refund = (args = { amount: 90, id: "A-1" }) => ({ name: "refund", args });
export const as = (id, thread_id = "thread") => ({
  configurable: { thread_id },
  context: { user: id && { id } },
});
export const user = (config) => config.context?.user;

/** An agent whose model makes `turns`, with one tool that needs a person. */
export function desk({
  rule = REFUND,
  turns = [refund()],
  way = "middleware",
  checkpointer = new MemorySaver(),
  ...options
} = {}) {
  const seal = openSeal({ tools: { refund: rule } }, options);
  const tool = spyTool("refund");
  return { seal, runs: tool.runs, agent: WAYS_IN[way]({ seal, tools: [tool], turns, checkpointer }) };
}

export const nextRequest = (seal) =>
  vi.waitUntil(async () => (await seal.pending())[0], { timeout: 20_000, interval: 10 });
