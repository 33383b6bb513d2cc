// A call that fails several rules needs the signers of each.
import { spawn } from "node:child_process";
import { createPrivateKey, sign } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { testApprover } from "callseal/testing";
import { canonicalJson, verifyReceipt, verifyTrace } from "callseal/verify";
import { expect, test, vi } from "vitest";
import { openTeam } from "../console/team.js";
import { ask, CLI, codes, resume } from "../support/agents.js";
import { endWithTest } from "../support/programs.js";
import { keysIn } from "../traces/support.js";
import { as, awaited, bank, pay } from "./bank.js";

const ENTRY = {
  risk: "write",
  afterUntrusted: "allow",
  grant: { calls: 5, minutes: 5 },
  rules: [
    { require: "args.amount <= 10", else: "passkey", approvers: ["ann", "bo"] },
    { require: "args.amount <= 100", else: "passkey", approvers: ["cy"] },
  ],
};

async function staff(seal) {
  const people = {};
  for (const name of ["ann", "bo", "cy"]) people[name] = await testApprover(seal, { name });
  return people;
}

test("a shared service takes only signatures that help, and its inbox says whose are missing", async () => {
  const { service, signIn } = await openTeam();
  const { seal, agent, runs } = bank(ENTRY, [pay(500)], { service });
  const [{ ann, bo, cy }, lead] = [await staff(seal), await signIn("lead", "administrator")];
  const inbox = async () => (await lead.call("inbox")).body.rows;
  const [id] = awaited(await agent.invoke(ask(), as("ada")));
  expect(await inbox()).toMatchObject([{ user: "ada", signed: 0, needs: "1 of ann, bo; and cy" }]);
  await ann.approve(id);
  await expect(bo.approve(id)).rejects.toThrow("no longer needed");
  const [row] = await inbox();
  expect([row.signed, row.quorum, row.needs]).toEqual([1, undefined, "cy"]);
  expect(awaited(await agent.invoke(resume(), as("ada")))).toEqual([id]);
  await cy.approve(id);
  expect(codes(await agent.invoke(resume(), as("ada")))).toEqual(["ok"]);
  expect(runs).toHaveLength(1);
});

test("callseal approve says who must still sign", async () => {
  const { seal, agent } = bank(ENTRY, [pay(500)]);
  const { ann } = await staff(seal);
  const [id] = awaited(await agent.invoke(ask(), as("ada")));
  const child = spawn(process.execPath, [CLI, "approve", "--home", seal.home]);
  endWithTest(child);
  let output = "";
  child.stdout.on("data", (chunk) => (output += chunk));
  await vi.waitFor(() => expect(output).toContain(", for ada\n  Needs 1 of ann, bo; and cy\n"), 30_000);
  await ann.approve(id);
  await vi.waitFor(() => expect(output).toContain("  Needs cy\n"), 10_000);
});

test("a grant lifts only the rules that its signers satisfy, and verifies only with all of them", async () => {
  const { seal, agent, runs } = bank(ENTRY, [pay(20), pay(30), pay(500), pay(600)]);
  const { ann, cy } = await staff(seal);
  const wake = async () => awaited(await agent.invoke(resume(), as("ada")));
  await ann.grant(awaited(await agent.invoke(ask(), as("ada")))[0]);
  const [large] = await wake();
  expect(runs.map(({ amount }) => amount)).toEqual([20, 30]);
  await ann.grant(large);
  expect(await wake()).toEqual([large]);
  await cy.approve(large);
  expect(await wake()).toEqual([]);
  expect(runs).toHaveLength(4);

  const [trace, keys] = [await seal.trace("thread"), await keysIn(seal.home)];
  expect(await verifyTrace(trace, keys)).toMatchObject({ receipts: 4, passkeyApprovals: 3 });
  // What a faulty service would issue, had it left the second set out.
  const { intent, signature: _, ...whole } = trace.events.findLast(({ data }) => data.receipt).data.receipt;
  const fields = { ...whole, approvals: whole.approvals.slice(0, 1) };
  const { publicKey: x, privateKey: d } = JSON.parse(readFileSync(join(seal.home, "service-key.json")));
  const key = createPrivateKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x, d } });
  const signature = sign(null, Buffer.from(canonicalJson(fields)), key).toString("base64url");
  await expect(verifyReceipt({ ...fields, intent, signature }, keys)).rejects.toThrow("too few people");
});
