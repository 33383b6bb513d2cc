import { expect, test } from "vitest";
import { codes } from "../support/agents.js";
import { bank, PASSKEY, pay, SIGNED, skipAhead } from "./bank.js";

const limited = (rule, ...limits) => ({ ...rule, limits });
const total = (max, per = "thread") => ({ sum: "amount", max, per });

test.each(["read", "write"])(
  "a count holds for parallel %s calls, and each thread has its own",
  async (risk) => {
    const rule = limited({ risk, parallelSafe: true }, { calls: 3, per: "thread" });
    const { start, runs } = bank(rule, { turns: [Array(10).fill(pay())] });
    expect(codes(await start("a")).filter((code) => code === "limit_exceeded")).toHaveLength(7);
    await start("b");
    expect(runs).toHaveLength(6);
  },
);

test("a total outlasts a restart and an edit of its maximum", async () => {
  const before = bank(limited(SIGNED, total(600)));
  await before.start();
  await before.seal.close();
  const after = before.redeploy(limited({ ...SIGNED, afterUntrusted: "allow" }, total(900)), {
    turns: [[pay(500), pay(400)]],
  });
  expect(codes(await after.start())).toEqual(["ok", "limit_exceeded", "ok"]);
});

test("a window slides, and spans threads", async () => {
  const { start } = bank(limited(SIGNED, total(1000, "1h")));
  const outcomes = [];
  for (const minutes of [0, 40, 10, 15, 10, 30]) {
    skipAhead(minutes * 60_000);
    outcomes.push(...codes(await start(`thread ${outcomes.length}`)));
  }
  expect(outcomes).toEqual(["ok", "ok", "limit_exceeded", "ok", "limit_exceeded", "ok"]);
});

test("a clock set back hides no charge", async () => {
  const { start, runs } = bank(limited(SIGNED, total(1000, "1h")));
  for (const id of ["a", "b", "c"]) {
    await start(id);
    skipAhead(-60_000);
  }
  expect(runs).toHaveLength(2);
});

test("decimals add up as they are written", async () => {
  const { start } = bank(limited(SIGNED, total(0.3)), { turns: [[pay(0.1), pay(0.2), pay(1e-30), pay(0)]] });
  expect(codes(await start())).toEqual(["ok", "ok", "limit_exceeded", "ok"]);
});

test("a refused call charges none of its limits", async () => {
  const rule = limited(SIGNED, { calls: 2, per: "thread" }, total(100));
  const { start } = bank(rule, { turns: [[pay(60), pay(60), pay(40)]] });
  expect(codes(await start())).toEqual(["ok", "limit_exceeded", "ok"]);
});

test("approvals do not lift a limit, and nobody is asked once it is spent", async () => {
  const { seal, start, approve, wake, runs } = bank(limited(PASSKEY, total(600, "1d")), {
    turns: [[pay(), pay()]],
  });
  await start();
  await approve();
  expect(codes(await wake()).sort()).toEqual(["limit_exceeded", "ok"]);
  expect(codes(await start("later"))).toEqual(["limit_exceeded", "limit_exceeded"]);
  expect(await seal.pending()).toEqual([]);
  expect(runs).toHaveLength(1);
});
