import { createHash } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { bank, PASSKEY, pay, runSql, SIGNED } from "../gate/bank.js";
import { auditLog, CLI, openSeal } from "../support/agents.js";
import { runNode } from "../support/workers.js";

const sha256 = (text) => createHash("sha256").update(text).digest("base64url");
const verify = (home) => runNode(CLI, "audit", "verify", "--home", home);

test("runs, hits and refusals are recorded with hashes, decision, runner and time", async () => {
  const rule = { risk: "read", cache: true, allow: { amount: { max: 100 } } };
  const { seal, start } = bank(rule, { turns: [pay(1), pay(1), pay(500), { name: "missing" }] });
  await start();
  const call = { kind: "call", thread: "thread", at: expect.any(Number), ms: expect.any(Number) };
  const hashes = { argsHash: sha256('{"amount":1}'), resultHash: sha256('"paid"') };
  const allowed = { ...call, ...hashes, tool: "pay", verdict: "allow", runner: "inProcess" };
  const refused = { ...call, outcome: "refused", verdict: "deny" };
  expect(await auditLog(seal)).toMatchObject([
    { kind: "marked", tool: "pay" },
    { ...allowed, outcome: "ran" },
    { ...allowed, outcome: "cached" },
    { ...refused, reason: "condition_failed", argsHash: sha256('{"amount":500}') },
    { ...refused, reason: "unknown_tool", tool: "missing", argsHash: sha256("{}") },
  ]);
});

test("an approval and a rejection are each recorded from request to outcome", async () => {
  const { seal, start, approve, reject, wake } = bank(PASSKEY, { turns: [pay(1), pay(2)] });
  await start();
  await approve();
  await wake();
  await reject();
  await wake();
  expect(
    (await auditLog(seal)).filter(({ kind }) => !["enrolled", "administered"].includes(kind)),
  ).toMatchObject([
    { kind: "requested", intent: { args: { amount: 1 } } },
    { outcome: "paused" },
    { kind: "approved", approval: { person: "software passkey" } },
    { kind: "authorized", receipt: { approvals: [{ assertion: { type: "public-key" } }] } },
    { kind: "marked" },
    { outcome: "ran", verdict: "passkey", challenge: expect.any(String) },
    { kind: "requested" },
    { outcome: "paused" },
    { kind: "rejected", by: "software passkey" },
    { outcome: "refused", reason: "rejected", argsHash: sha256('{"amount":2}') },
  ]);
  expect((await verify(seal.home)).stdout).toContain("Records: 12. Receipts: 1. Passkey signatures: 1.");
  runSql(seal.home, "delete from passkeys");
  expect((await verify(seal.home)).stderr).toContain("passkey that is not trusted");
});

describe("callseal audit verify", () => {
  async function fourRecords() {
    const { seal, start } = bank({ ...SIGNED, trustedOutput: true }, { turns: [pay(1), pay(2)] });
    await start();
    await seal.close();
    return seal.home;
  }
  const copyLast = (writer, seq) =>
    `insert into audit_records select ${writer}, ${seq}, at, thread, body, hash, args_id from audit_records where seq = 4`;
  const move = (from, to) => `update audit_records set seq = ${to} where seq = ${from};`;

  test.each([
    [
      "an edited record",
      "update audit_records set body = replace(body, 'ran', 'cached') where seq = 2",
      /Record 2 .*edited/,
    ],
    [
      "a record hidden from its thread",
      "update audit_records set thread = null where seq = 2",
      /Record 2 .*thread/,
    ],
    ["a dropped record", "delete from audit_records where seq = 2", /Record 2 .*missing/],
    ["a dropped last record", "delete from audit_records where seq = 4", /Record 4 .*missing/],
    ["an added record", copyLast("writer", 5), /Record 5 .*added/],
    ["an added writer", copyLast("'other'", 1), /Record 1 .*added/],
    ["moved records", move(2, 9) + move(3, 2) + move(9, 3), /Record 2 .*moved/],
    [
      "a head moved back over a dropped record",
      `delete from audit_records where seq = 4;
       update audit_heads set seq = 3, hash = (select hash from audit_records where seq = 3)`,
      /head was not signed/,
    ],
  ])("notices %s", async (_change, sql, complaint) => {
    const home = await fourRecords();
    runSql(home, sql);
    expect(await verify(home)).toMatchObject({ status: 1, stderr: expect.stringMatching(complaint) });
  });

  test("notices an edit whose hash was made again", async () => {
    const home = await fourRecords();
    const records = await auditLog(openSeal({}, { home }));
    const writer = (await verify(home)).stdout.match(/head (\S+)/)[1];
    const bodies = records
      .with(3, { ...records[3], outcome: "refused" })
      .map((record) => JSON.stringify(record));
    const hash = bodies.reduce(
      (last, body) => sha256(`${last}\n${body}`),
      sha256(`callseal.audit.v1\n${writer}`),
    );
    runSql(home, `update audit_records set body = '${bodies[3]}', hash = '${hash}' where seq = 4`);
    expect((await verify(home)).stderr).toContain("rewritten");
  });

  test("does not pass a home whose key is gone", async () => {
    const home = await fourRecords();
    rmSync(join(home, "service-key.json"));
    expect(await verify(home)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("does not exist"),
    });
  });
});
