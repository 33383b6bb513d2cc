import { testApprover } from "callseal/testing";
import { verifyTrace } from "callseal/verify";
import { expect, onTestFinished, test } from "vitest";
import { exportTrace, openCore, readLog } from "../../dist/internals/service.js";
import { scratchFolder } from "../support/scratch.js";
import { firstPending, workshop, write } from "../teams/workshop.js";
import { callseal, dataOf, keysIn, saved } from "./support.js";

async function revokedGrant() {
  const shop = workshop([write("a"), write("b")]);
  await shop.start();
  const [ann, id] = [await testApprover(shop.seal, { name: "ann" }), await firstPending(shop.seal)];
  await ann.grant(id);
  await shop.wake();
  await ann.revoke(id);
  return { ...shop, id };
}

const changesIn = (trace) =>
  dataOf(trace, "post_action")
    .filter(({ record }) => record === "administered")
    .map(({ action, subject }) => [action, subject]);

/** A new home that holds `seal`'s records, each as `change` leaves it. */
async function copyOfLog(seal, change) {
  const key = `${seal.home}/service-key.json`;
  const [from, to] = [await openCore({ home: seal.home }), await openCore({ home: scratchFolder(), key })];
  for (const core of [from, to]) onTestFinished(core.close);
  for await (const { body } of readLog(from.database))
    to.journal.record(...[change(JSON.parse(body))].flat());
  return to;
}

test("a thread's trace holds its grant's signing and revocation, and no other thread's does", async () => {
  const { seal, id, start } = await revokedGrant();
  const trace = await seal.trace("thread");
  expect(changesIn(trace)).toEqual([
    ["grant.sign", id],
    ["grant.revoke", id],
  ]);
  const { stdout } = await callseal("verify", saved(trace), "--key", saved(await keysIn(seal.home)));
  expect(stdout).toContain("Grants signed: 1. Revoked: 1.");
  await start("other");
  expect(changesIn(await seal.trace("other"))).toEqual([]);
});

test("it finds those that 0.1.0 logged with no thread, on any page", async () => {
  const { seal } = await revokedGrant();
  const filler = Array(300).fill({ kind: "marked", agent: "a", thread: "other", tool: "t" });
  const core = await copyOfLog(seal, (entry) =>
    entry.action?.startsWith("grant.")
      ? [...filler, { ...entry, agent: undefined, thread: undefined }, ...filler]
      : entry,
  );
  const { agent } = dataOf(await seal.trace("thread"), "policy_decision")[0];
  const summary = await verifyTrace(await exportTrace(core, "thread", agent), await keysIn(seal.home));
  expect(summary.grants).toEqual({ signed: 1, revoked: 1 });
  expect(changesIn(await exportTrace(core, "other"))).toEqual([]);
  expect(changesIn(await exportTrace(core, "thread", "another agent"))).toEqual([]);
});

test("the service's key alone cannot tell of a grant on terms that nobody signed", async () => {
  const { seal } = await revokedGrant();
  const core = await copyOfLog(seal, (entry) =>
    entry.action === "grant.sign" ? { ...entry, details: { ...entry.details, calls: 999 } } : entry,
  );
  await expect(verifyTrace(await exportTrace(core, "thread"), await keysIn(seal.home))).rejects.toThrow(
    "Too few people signed its grant",
  );
});
