import { join } from "node:path";
import { readTrace, verifyTrace } from "callseal/verify";
import { expect, test } from "vitest";
import { openCore } from "../../dist/internals/service.js";
import { bank, pay, runSql, SIGNED } from "../gate/bank.js";
import { scratchFolder } from "../support/scratch.js";
import { openService } from "../support/service.js";
import { callseal, dataOf, fourCalls, keysIn, saved } from "./support.js";

async function addRecords(home, ...records) {
  const core = await openCore({ home });
  for (const record of records) core.journal.record({ thread: "thread", ...record });
  await core.close();
}

test.each(["embedded", "shared"])("%s: one decision a call, of this agent and thread alone", async (mode) => {
  const home = join(scratchFolder(), "home");
  const { trace, seal, start } = await fourCalls(
    mode === "shared" ? { service: await openService({ home }) } : { home },
  );
  expect(trace).toMatchObject({ schemaVersion: "1.6.0", sessionId: "thread" });
  expect([trace.events[0].kind, trace.events.at(-1).kind]).toEqual(["session_start", "session_end"]);
  expect(dataOf(trace, "policy_decision").map(({ verdict, reasons }) => [verdict, reasons])).toEqual([
    ["ALLOW", []],
    ["REQUIRE_APPROVAL", ["outside_auto_approve"]],
    ["REQUIRE_APPROVAL", ["outside_auto_approve", "rejected"]],
    ["BLOCK", ["condition_failed"]],
  ]);
  expect(dataOf(trace, "approval_decision").map(({ approved }) => approved)).toEqual([true, false]);
  expect(dataOf(trace, "execution")).toMatchObject([{ outcome: "ran" }, { outcome: "ran" }]);
  expect(await verifyTrace(trace, await keysIn(home))).toMatchObject({ receipts: 2, passkeyApprovals: 1 });

  await start("another thread");
  const finding = { id: "f", evidenceHash: "h", provenance: { tool: "t" } };
  const others = [
    { kind: "marked", tool: "t" },
    { kind: "finding", ...finding },
    { kind: "risk_changed", state: "restricted" },
  ];
  await addRecords(home, ...others.map((record) => ({ ...record, agent: "another agent" })));
  expect((await seal.trace("thread")).events.slice(0, -1)).toEqual(trace.events.slice(0, -1));
  const { stdout } = await callseal("audit", "export", "--thread", "thread", "--home", home);
  expect(readTrace(stdout).events.slice(-4, -1)).toMatchObject([
    { kind: "taint_activation" },
    { kind: "finding", data: { ...finding, tool: "t", provenance: { trust: "web", origin: "t" } } },
    { kind: "risk_change", data: { state: "restricted" } },
  ]);
  expect((await callseal("verify", saved(stdout), "--home", home)).stdout).toContain("Receipts: 2.");
});

test.each([
  ["edited", "update audit_records set body = replace(body, '\"ran\"', '\"refused\"')"],
  ["hidden from its thread", "update audit_records set thread = null where seq = 1"],
  ["dropped", "delete from audit_records where seq = 1"],
  [
    "added",
    "insert into audit_records select 'other', seq, at, thread, body, hash, args_id from audit_records",
  ],
])("no trace is signed once a record was %s", async (_change, sql) => {
  const { seal, start } = bank(SIGNED);
  await start();
  await seal.trace("thread");
  runSql(seal.home, sql);
  await expect(seal.trace("thread")).rejects.toMatchObject({ code: "verification_failed" });
});

test("a broken tool name does not stop the export, and a gap in the log is declared", async () => {
  const { seal, start } = bank(SIGNED, { turns: [{ name: "\ud800" }, pay()] });
  await start();
  await addRecords(seal.home, { kind: "records_lost", count: 1, thread: undefined });
  const summary = await verifyTrace(await seal.trace("thread"), await keysIn(seal.home));
  expect(summary).toMatchObject({ receipts: 1, logHasGaps: true });
  expect(await callseal("audit", "export", "--thread", "mistyped", "--home", seal.home)).toMatchObject({
    status: 1,
    stdout: "",
  });
});
