import { expect, test } from "vitest";
import { codes, thread } from "../support/agents.js";
import { bank, SIGNED, WAYS } from "./bank.js";

test.each(WAYS)("%s: replaying an old checkpoint, which forks it, does not pay again", async (way) => {
  const { agent, start, runs } = bank(SIGNED, { way });
  await start();
  const history = [];
  for await (const state of (agent.graph ?? agent).getStateHistory(thread())) history.push(state);
  const beforePayment = history.find(({ next }) => next.includes("tools"));
  expect(codes(await agent.invoke(null, beforePayment.config))).toEqual(["ok"]);
  expect(runs).toHaveLength(1);
});
