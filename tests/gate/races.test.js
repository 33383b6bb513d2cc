// One seal queues a thread's side effects, so only two seals on one home race for the ledger itself.
import { setTimeout as sleep } from "node:timers/promises";
import { interrupt } from "@langchain/langgraph";
import { expect, test, vi } from "vitest";
import { codes, thread } from "../support/agents.js";
import { bank, PASSKEY, SIGNED } from "./bank.js";

/** Two seals on the home and checkpoints of `first`, whose calls enter the gate together, in order. */
async function rivals(first, rules) {
  const waiting = [];
  const pair = rules.map((rule, position) => {
    const wrapToolCall = async (request, handler) => {
      await new Promise((release) => {
        waiting[position] = release;
        if (waiting[0] && waiting[1]) for (const go of waiting) go();
      });
      return handler(request);
    };
    return first.redeploy(rule, { middleware: [{ name: "barrier", wrapToolCall }] });
  });
  for (const { seal } of pair) await seal.pending();
  return pair;
}

const runsOf = (pair) => pair.flatMap(({ runs }) => runs);

test("two seals that claim one approval pay once, and both get the result", async () => {
  const first = bank(PASSKEY, { body: () => sleep(60, "paid") });
  await first.start();
  await first.approve();
  const pair = await rivals(first, [PASSKEY, PASSKEY]);
  expect((await Promise.all(pair.map(({ wake }) => wake()))).flatMap(codes)).toEqual(["ok", "ok"]);
  expect(runsOf(pair)).toHaveLength(1);
});

test("only one of two seals re-enters a paused tool", async () => {
  const first = bank(SIGNED, { body: () => sleep(60, interrupt("Which account?")) });
  await first.start();
  const pair = await rivals(first, [SIGNED, SIGNED]);
  await Promise.all(pair.map(({ wake }) => wake("savings")));
  expect(runsOf(pair)).toHaveLength(1);
});

test("a looser seal cannot claim a call while a tighter one is asking a person", async () => {
  const crash = { name: "crash", wrapToolCall: () => Promise.reject(new Error("Crashed.")) };
  const first = bank(SIGNED, { middleware: [crash] });
  await expect(first.start()).rejects.toThrow("Crashed.");
  // A rule runs after the call's look at the store, so the looser seal claims with no news of the request.
  const onceAsked = () => vi.waitUntil(async () => (await first.seal.pending()).length > 0);
  const pair = await rivals(first, [PASSKEY, { ...SIGNED, rules: [{ require: onceAsked }] }]);
  await Promise.all(pair.map(({ agent }) => agent.invoke(null, thread())));
  expect(runsOf(pair)).toEqual([]);
  expect(await first.seal.pending()).toHaveLength(1);
});
