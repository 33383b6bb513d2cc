import { createHash } from "node:crypto";
import { join } from "node:path";
import { testApprover } from "callseal/testing";
import { canonicalJson, verifyTrace } from "callseal/verify";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readKeyFile } from "../../dist/internals/service.js";
import { firstPending, workshop, write } from "../teams/workshop.js";
import { callseal, dataOf, fourCalls, keysIn, saved } from "./support.js";

/** What a holder of the service key could make. */
function resigned({ events, callseal: { version }, ...rest }, home) {
  const eventHashes = events.map((event) =>
    createHash("sha256").update(canonicalJson(event)).digest("base64url"),
  );
  const payload = Buffer.from(canonicalJson({ ...rest, callseal: { version, eventHashes } }));
  const signature = readKeyFile(join(home, "service-key.json")).signer.sign(payload);
  return { ...rest, events, callseal: { version, eventHashes, signature } };
}

function leavesOf(holder) {
  return Object.entries(holder).flatMap(([key, value]) =>
    value && typeof value === "object" ? leavesOf(value) : [[holder, key]],
  );
}

test("any event that is edited, dropped, added or moved is named", async () => {
  const { trace, seal } = await fourCalls();
  const keys = await keysIn(seal.home);
  const count = trace.events.length;
  const changes = {
    edited(events, at, other) {
      const leaves = leavesOf(events[at]);
      const [holder, key] = leaves[other % leaves.length];
      holder[key] = `${holder[key]}${other % 2 ? "x" : "\ud800"}`;
    },
    dropped: (events, at) => events.splice(at, 1),
    added: (events, at, other) => events.splice(at, 0, { ...events[other % count], extra: 1 }),
    moved(events, at, other) {
      fc.pre(at < count - 1);
      events.splice(at + 1 + (other % (count - at - 1)), 0, ...events.splice(at, 1));
    },
  };
  const property = fc.asyncProperty(
    fc.constantFrom(...Object.keys(changes)),
    fc.nat(count - 1),
    fc.nat(),
    async (change, at, other) => {
      const copy = structuredClone(trace);
      changes[change](copy.events, at, other);
      await expect(verifyTrace(copy, keys)).rejects.toThrow(`events[${at}] was ${change}.`);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 300 });
  const longer = { ...trace, events: [...trace.events, trace.events[1]] };
  await expect(verifyTrace(longer, keys)).rejects.toThrow(`events[${count}] was added.`);
  for (const outside of [{ sessionId: "other" }, { decisions: [] }]) {
    await expect(verifyTrace({ ...trace, ...outside }, keys)).rejects.toThrow("did not sign");
  }
});

test("the service key cannot forge an approval, or reuse or move a receipt", async () => {
  const { trace, seal } = await fourCalls();
  const keys = await keysIn(seal.home);
  for (const [change, complaint] of [
    [
      (copy) => Object.assign(dataOf(copy, "approval_decision")[0], { challenge: "other" }),
      "assertion is wrong",
    ],
    [
      (copy) => Object.assign(dataOf(copy, "authorized_action")[1].receipt.intent.args, { amount: 9 }),
      "not the one",
    ],
    [(copy) => copy.events.push(copy.events.find(({ data }) => data.receipt)), "used already"],
    [(copy) => Object.assign(copy, { sessionId: "other" }), "another call"],
  ]) {
    const copy = structuredClone(trace);
    change(copy);
    await expect(verifyTrace(resigned(copy, seal.home), keys)).rejects.toThrow(complaint);
  }
});

test("calls under a grant verify, on the keys given and no others", async () => {
  const { seal, start, wake } = workshop([write("a"), write("b")]);
  await start();
  await (await testApprover(seal)).grant(await firstPending(seal));
  await wake();
  const [trace, keys] = [await seal.trace("thread"), await keysIn(seal.home)];
  const file = saved(`\ufeff${JSON.stringify(trace, null, "\t").replaceAll("\n", "\r\n")}`);
  const verify = (trusted, path = file) => callseal("verify", path, "--key", saved(trusted));
  const refusal = (words) => ({ status: 1, stdout: "", stderr: expect.stringContaining(words) });
  expect((await verify(keys)).stdout).toContain("Receipts: 2. Passkey signatures: 1.");
  expect(await verify({ ...keys, passkeys: [] })).toEqual(refusal("not trusted"));
  expect(await verify({ ...keys, service: dataOf(trace, "authorized_action")[0].receipt.agentKey })).toEqual(
    refusal("did not sign"),
  );
  expect(await verify({ privateKey: "x" })).toEqual(refusal("audit keys"));
  expect(await verify(keys, saved({ events: [] }))).toEqual(refusal("not verified"));
});
