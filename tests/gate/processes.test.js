import { expect, test } from "vitest";
import { auditLog, CLI } from "../support/agents.js";
import { runNode, workers } from "../support/workers.js";
import { bank, PASSKEY, SIGNED } from "./bank.js";

test("an approval made after its process has gone pays once, though two others resume", async () => {
  const { home, run, effects } = workers(PASSKEY);
  expect(await run()).toEqual([]);
  await bank(PASSKEY, { home }).approve();
  expect(await Promise.all([run({ input: "resume" }), run({ input: "resume" })])).toEqual([["ok"], ["ok"]]);
  expect(effects()).toBe(1);
});

test.each([
  { idempotent: false, code: "outcome_unknown", runs: 1 },
  { idempotent: true, code: "ok", runs: 2 },
])(
  "a kill between claim and result gives $code when idempotent is $idempotent",
  async ({ idempotent, code, runs }) => {
    // The lease outlasts the test, so the retry has to notice that the holder died.
    const { home, run, effects } = workers({ ...SIGNED, idempotent, timeoutMs: 60_000 });
    expect(await run({ ending: "killed" })).toBe("SIGKILL");
    expect(await auditLog(bank(SIGNED, { home }).seal)).toMatchObject([{ kind: "authorized" }]);
    expect(await run({ input: "retry" })).toEqual([code]);
    expect(effects()).toBe(runs);
  },
);

test("a kill among a tool node's parallel calls repeats none of them", async () => {
  const { run, effects } = workers({ ...SIGNED, trustedOutput: true, timeoutMs: 60_000 });
  const turn = { asToolNode: true, calls: 3 };
  expect(await run({ ...turn, ending: "killed", survives: 1 })).toBe("SIGKILL");
  expect(await run({ ...turn, input: "retry" })).toEqual(["ok", "outcome_unknown", "ok"]);
  expect(effects()).toBe(3);
});

test("processes that start on one empty home share its keys, limits and log", async () => {
  const { home, run, effects } = workers({
    ...SIGNED,
    trustedOutput: true,
    limits: [{ calls: 7, per: "1h" }],
  });
  const outcomes = await Promise.all(["a", "b", "c"].map((thread) => run({ thread, calls: 5 })));
  expect(outcomes.flat().sort()).toEqual([...Array(8).fill("limit_exceeded"), ...Array(7).fill("ok")]);
  expect(effects()).toBe(7);
  expect((await runNode(CLI, "audit", "verify", "--home", home)).stdout).toContain(
    "Records: 22. Receipts: 7.",
  );
});

test.each(["return", "exit"])(
  "a script that never closes its seal and ends by %s leaves its records",
  async (ending) => {
    const { home, run } = workers({ risk: "read" });
    expect(await run({ ending, calls: 2 })).toEqual(["ok", "ok"]);
    expect(await auditLog(bank(SIGNED, { home }).seal)).toMatchObject([
      { kind: "marked" },
      { outcome: "ran" },
      { outcome: "ran" },
    ]);
  },
);
