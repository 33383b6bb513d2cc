import { readFileSync } from "node:fs";
import { join } from "node:path";
import { testApprover } from "callseal/testing";
import { verifyReceipt } from "callseal/verify";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { bank, PASSKEY, pay, runSql, SIGNED, skipAhead } from "../gate/bank.js";
import { auditLog, codes, openSeal, replies } from "../support/agents.js";
import { watchCauses } from "../support/log.js";
import { describeOnEachStore } from "../support/postgres.js";
import { scratchFolder } from "../support/scratch.js";
import { behindProxy, openService } from "../support/service.js";
import { firstPending, GRANTABLE, workshop, write } from "./workshop.js";

async function granted(shop, bounds) {
  await shop.start();
  const [approver, id] = [await testApprover(shop.seal), await firstPending(shop.seal)];
  await approver.grant(id, bounds);
  return { ...shop, revoke: () => approver.revoke(id) };
}

/** How many calls have run, and how many await a person. */
const tally = async ({ runs, seal }) => [runs.length, (await seal.pending()).length];

function onOneService(open) {
  test("parallel calls cannot overspend a grant", async () => {
    const turns = [write("docs/a"), Array.from({ length: 8 }, (_, index) => write(`docs/sub/${index}`))];
    const shop = await granted(workshop(turns, { service: await open(), rule: { parallelSafe: true } }));
    await shop.wake();
    expect(await tally(shop)).toEqual([3, 6]);
  });

  test("a grant stops at its folder and its thread", async () => {
    const turns = [write("docs/a"), [write("docs2/a"), write("docs/../a"), write("docs/b")]];
    const shop = await granted(workshop(turns, { service: await open() }));
    await shop.start("another thread");
    await shop.wake();
    expect(shop.runs.map(({ path }) => path)).toEqual(
      ["a", "b"].map((name) => join(shop.root, "docs", name)),
    );
    expect(await tally(shop)).toEqual([2, 3]);
  });

  test("explain says whether a grant covers a call, and spends none of it", async () => {
    const shop = await granted(workshop([write("docs/a"), write("docs/b")], { service: await open() }));
    const explain = (path) => shop.seal.explain("pay", { path }, { thread: "thread" });
    for (let round = 0; round < 4; round++) expect((await explain("docs/c")).verdict).toBe("agent");
    expect(await explain("other/c")).toMatchObject({
      verdict: "passkey",
      steps: expect.arrayContaining([expect.objectContaining({ step: "grant", result: "failed" })]),
    });
    expect(codes(await shop.wake())).toEqual(["ok", "ok"]);
  });

  test("a revocation stops the next call", async () => {
    const body = () => shop.revoke().then(() => "ok");
    const shop = await granted(workshop([write("a"), write("b")], { service: await open(), body }));
    await shop.wake();
    expect(await tally(shop)).toEqual([1, 1]);
  });

  test("two of three named people sign one grant", async () => {
    const rule = { approvers: ["a", "b", "c"], quorum: 2 };
    const shop = workshop([write("a"), write("b")], { service: await open(), rule });
    await shop.start();
    const id = await firstPending(shop.seal);
    const [a, b, other] = await Promise.all(["a", "b", "d"].map((name) => testApprover(shop.seal, { name })));
    await expect(other.grant(id)).rejects.toThrow("may not sign");
    await a.grant(id, { calls: 2 });
    await expect(a.approve(id)).rejects.toThrow("already has");
    await expect(b.grant(id, { calls: 3 })).rejects.toThrow("other terms");
    await shop.wake();
    expect(await tally(shop)).toEqual([0, 1]);
    await b.approve(id);
    expect(codes(await shop.wake())).toEqual(["ok", "ok"]);
  });

  test.each([{ quorum: 2 }, { approvers: ["someone else"] }])(
    "%o, set during the pause, wins",
    async (tighter) => {
      const { start, approve, redeploy } = bank(PASSKEY, { service: await open() });
      await start();
      await approve();
      const next = redeploy({ ...PASSKEY, ...tighter });
      expect(codes(await next.wake())).toEqual(["verification_failed"]);
      expect(next.runs).toEqual([]);
    },
  );
}

describe("the embedded service", () => onOneService(async () => undefined));
describeOnEachStore("a shared service", (newStore) =>
  onOneService(async () => openService(await newStore())),
);

test("a grant that is revoked before its first call runs nothing", async () => {
  const shop = await granted(workshop([write("a")]));
  await shop.revoke();
  expect(codes(await shop.wake())).toEqual(["rejected"]);
});

test.each([
  ["its minutes are over", () => skipAhead(5 * 60_000)],
  ["its passkey is removed", ({ seal }) => runSql(seal.home, "update passkeys set removed_at = 1")],
])("a grant ends when %s", async (_name, end) => {
  const body = () => end(shop) ?? "ok";
  const shop = await granted(workshop([write("a"), write("b")], { body }), { minutes: 5 });
  await shop.wake();
  expect(await tally(shop)).toEqual([1, 1]);
});

test("an approval is not used once its passkey is removed", async () => {
  const { start, approve, wake, seal } = bank(PASSKEY);
  await start();
  await approve();
  runSql(seal.home, "update passkeys set removed_at = 1");
  expect(codes(await wake())).toEqual(["verification_failed"]);
});

test("a grant does not outlive its policy", async () => {
  const shop = await granted(workshop([write("a"), write("b")]));
  const next = shop.redeploy({ ...shop.rule, timeoutMs: 5000 });
  await next.wake();
  expect(await tally(next)).toEqual([1, 1]);
});

test("allow, limits and the delegation bind under a grant", async () => {
  const rule = {
    ...GRANTABLE,
    trustedOutput: true,
    allow: { amount: { max: 100 } },
    limits: [{ calls: 2, per: "thread" }],
  };
  const service = await openService({ policy: { maxAmountPerAction: 50 } });
  const shop = await granted(bank(rule, { service, turns: [1, 101, 51, 2, 3].map((amount) => pay(amount)) }));
  expect(codes(await shop.wake())).toEqual([
    "ok",
    "condition_failed",
    "amount_exceeds_policy",
    "ok",
    "limit_exceeded",
  ]);
});

test("both readings of a dotted name must stay in the folder", async () => {
  const call = (more) => ({ name: "pay", args: { to: { path: "docs/a" }, ...more } });
  const options = {
    rule: { paths: ["to.path"] },
    schema: z.looseObject({ to: z.object({ path: z.string() }) }),
  };
  const shop = await granted(workshop([call(), call({ "to.path": "src/a" })], options));
  await shop.wake();
  expect(await tally(shop)).toEqual([1, 1]);
});

test.each([{ calls: 4 }, { minutes: 31 }, { minutes: -1 }, { folder: "/" }])(
  "%o is not granted",
  async (bounds) => {
    await expect(granted(workshop([write("a")]), bounds)).rejects.toMatchObject({ code: "invalid_request" });
  },
);

test("no grant is made where the policy or the delegation wants each call signed", async () => {
  await expect(granted(bank(PASSKEY))).rejects.toThrow("takes no grant");
  const service = await openService({ policy: { requireBiometric: true } });
  await expect(granted(bank(GRANTABLE, { service }))).rejects.toThrow("takes no grant");
});

test("the service refuses a grant for a destructive call", async () => {
  const service = await behindProxy(await openService(), ({ path, body, forward }) =>
    forward(path === "/v1/ask" ? { ...body, grant: { ...body.grant, risk: "destructive" } } : undefined),
  );
  expect(replies(await bank(GRANTABLE, { service }).start())[0].content).toMatch(
    "destructive call takes no grant",
  );
});

test("a claim whose reply is lost takes one use", async () => {
  let claims = 0;
  const real = await openService();
  const service = await behindProxy(real, async ({ path, forward }) => {
    const reply = await forward();
    return path === "/v1/verify" && claims++ % 2 === 0 ? undefined : reply;
  });
  const shop = bank({ ...GRANTABLE, trustedOutput: true }, { service, turns: [pay(1), pay(2), pay(3)] });
  await shop.start();
  await (await testApprover(bank(GRANTABLE, { service: real }).seal)).grant(await firstPending(shop.seal));
  expect(codes(await shop.wake())).toEqual(["ok", "ok", "ok"]);
});

test("each use's receipt holds the grant, and verifies offline", async () => {
  const home = scratchFolder();
  await (await granted(workshop([write("a"), write("b")], { home }))).wake();
  const log = await auditLog(openSeal({}, { home }));
  const receipts = log.flatMap(({ receipt }) => receipt ?? []);
  const service = JSON.parse(readFileSync(join(home, "service-key.json"))).publicKey;
  const passkeys = log.flatMap(({ passkey }) => passkey ?? []);
  expect(receipts.map(({ grant }) => grant.use)).toEqual([1, 2]);
  for (const receipt of receipts) await verifyReceipt(receipt, { service, passkeys });
  await expect(verifyReceipt(receipts[1], { service, passkeys: [] })).rejects.toThrow("not trusted");
});

test.each([
  [`replace(document, '"calls":3', '"calls":9')`, "a passkey assertion is wrong"],
  [`replace(document, '"quorum":1', '"quorum":2')`, "too few people"],
])("the client refuses a grant that the service changed: %s", async (change, problem) => {
  const causeOf = watchCauses();
  const home = scratchFolder();
  const body = () => runSql(home, `update grants set document = ${change}`) ?? "ok";
  const shop = await granted(
    workshop([write("a"), write("b")], { service: await openService({ home }), body }),
  );
  expect(causeOf(replies(await shop.wake())[1])).toMatch(problem);
  expect(shop.runs).toHaveLength(1);
});

test.each([
  [{ ...PASSKEY, grant: GRANTABLE.grant }, "each call of a destructive tool"],
  [{ ...PASSKEY, approvers: ["a"], quorum: 2 }, "approvers names 1"],
  [{ ...PASSKEY, approvers: ["a", "a"] }, "listed twice"],
  [{ ...PASSKEY, quorum: undefined }, "quorum"],
  [{ ...SIGNED, approvers: ["a"] }, "no call of this tool needs a person"],
])("%o fails at start-up", (rule, message) => {
  expect(() => openSeal({ tools: { pay: rule } })).toThrow(message);
});
