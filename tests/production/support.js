import { MemorySaver } from "@langchain/langgraph";
import { createSeal } from "callseal";
import { onTestFinished } from "vitest";
import { ask, CLI, resume, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { runNode } from "../support/workers.js";

export const SITE = "https://shop.example/approvals";
export const callseal = (...args) => runNode(CLI, ...args);
export const flags = (store) => Object.entries(store).flatMap(([name, value]) => [`--${name}`, value]);

/** One process of an application. Replicas share `checkpointer`, and `pay` with its `runs`. */
export function app(
  options,
  { checkpointer = new MemorySaver(), pay = spyTool("pay"), args = { amount: 5 } } = {},
) {
  const policy = { tools: { pay: { risk: "destructive" } } };
  const seal = createSeal({ policy, onApproval: () => {}, ...options });
  onTestFinished(() => seal.close().catch(() => {}));
  const agent = WAYS_IN.toolNode({ seal, tools: [pay], turns: [[{ name: "pay", args }]], checkpointer });
  return {
    seal,
    agent,
    checkpointer,
    pay,
    args,
    wake: (id) => agent.invoke(resume(), thread(id)),
    /** Resolves to the request, and the checkpoint at which it waits. */
    async pause(id = "thread") {
      await agent.invoke(ask(), thread(id));
      const request = (await seal.pending()).find((each) => each.thread === id);
      return { ...request, checkpoint: (await agent.getState(thread(id))).config };
    },
  };
}
