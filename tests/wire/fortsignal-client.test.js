import { generateKeyPairSync } from "node:crypto";
import { copyFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { interrupt } from "@langchain/langgraph";
import { testApprover } from "callseal/testing";
import { expect, test } from "vitest";
import { ask, codes, openSeal, replies, resume, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { watchCauses } from "../support/log.js";
import { scratchFolder } from "../support/scratch.js";
import { standIn } from "./stand-in.js";

const PAY = { name: "pay", args: { to: "alice", amount: 5, memo: "rent" } };

function payer(service, { turns = [PAY], rule, body, ...options } = {}) {
  const seal = openSeal({ tools: { pay: { risk: "write", ...rule } } }, { service, ...options });
  const pay = spyTool("pay", undefined, body);
  const agent = WAYS_IN.middleware({ seal, tools: [pay], turns });
  return {
    seal,
    pay,
    run: (input = ask("Pay alice and bob."), id = "thread") => agent.invoke(input, thread(id)),
  };
}

test("an honest server sees the whole call, and its artifact is consumed before the tool runs", async () => {
  const server = await standIn();
  const { run } = payer(
    { ...server.service, source: "shop" },
    { body: () => `${server.consumed.length} consumed` },
  );
  expect(replies(await run())[0].text).toContain("1 consumed");
  expect(server.started).toMatchObject([
    {
      agentId: "buyer",
      action: "pay",
      recipient: "alice",
      amount: 5,
      source: "shop",
      metadata: { args: PAY.args },
    },
  ]);
});

const deny = (status, reason) => () => [status, { decision: "deny", reason, error: reason }];

test.each([
  ["has no artifact", { "/challenge/verify": () => [200, { decision: "allow" }] }],
  ["not valid", { "/challenge/verify": () => [200, { decision: "allow", artifact: "a.b.c" }] }],
  ["signature", { key: generateKeyPairSync("ed25519").privateKey }],
  ['"typ"', { header: { typ: "JWT" } }],
  ['"alg"', { header: { alg: "none" } }],
  ["expired", { claims: (now) => ({ iat: now - 200, nbf: now - 200, exp: now - 100 }) }],
  ['"nbf"', { claims: (now) => ({ nbf: now + 100 }) }],
  ["lasts over", { claims: (now) => ({ exp: now + 3600 }) }],
  ["claim exp", { claims: () => ({ exp: undefined }) }],
  ["another agent", { intent: { agentId: "seller" } }],
  ["another action", { intent: { action: "read" } }],
  ["another recipient", { intent: { recipient: "bob" } }],
  ["another amount", { intent: { amount: 1 } }],
  ["another source", { intent: { source: "elsewhere" } }],
  ["other arguments", { intent: { metadata: { args: {} } } }],
  ["not 32 bytes", { "/challenge/start": () => [200, { challenge: "A".repeat(200) }] }],
  ["amount_exceeds_policy", { "/challenge/start": deny(403, "amount_exceeds_policy") }],
  ["quota_exceeded", { "/challenge/verify": deny(200, "quota_exceeded") }],
  ["artifact_revoked", { "/artifact/consume": () => [409, { reason: "artifact_revoked" }] }],
])("the call is denied with: %s", async (words, lies) => {
  const causeOf = watchCauses();
  const { pay, run } = payer((await standIn(lies)).service);
  const [reply] = replies(await run());
  expect([reply.status, causeOf(reply)]).toEqual(["error", expect.stringContaining(words)]);
  expect(pay.runs).toEqual([]);
});

test("an artifact from an earlier call does not fit the same arguments again", async () => {
  const causeOf = watchCauses();
  const lies = {};
  const server = await standIn(lies);
  const { pay, run } = payer(server.service);
  await run();
  lies["/challenge/verify"] = () => [200, { decision: "allow", artifact: server.consumed[0] }];
  lies["/artifact/consume"] = () => [200, {}];
  expect(causeOf(replies(await run(ask(), "other"))[0])).toContain("another call");
  expect(pay.runs).toHaveLength(1);
});

test("a server that has gone away denies", async () => {
  const causeOf = watchCauses();
  const server = await standIn();
  const { seal, pay, run } = payer({ ...server.service, deadlineMs: 1000 });
  await seal.pending();
  server.stop();
  expect(causeOf(replies(await run())[0])).toContain("cannot be reached");
  expect(pay.runs).toEqual([]);
});

test("each recipient is asked about, a long one by its hash, and an amount in text as a number", async () => {
  const server = await standIn();
  const turns = [{ name: "pay", args: { to: ["alice", "b".repeat(300)], amount: "12.50" } }];
  expect(codes(await payer(server.service, { turns }).run())).toEqual(["ok"]);
  expect(server.started).toMatchObject([
    { recipient: "alice", amount: 12.5 },
    { recipient: expect.stringMatching(/^sha256:[\w-]{43}$/) },
  ]);
});

test("an amount that the server could not hold to its maximum denies", async () => {
  const { run } = payer((await standIn()).service, { turns: [{ name: "pay", args: { amount: "1,000" } }] });
  expect(replies(await run())[0].text).toContain('"amount" to be a number');
});

test("passkeys stay local, and the server is asked once the person has signed", async () => {
  const server = await standIn();
  const { seal, pay, run } = payer(server.service, { rule: { approval: "passkey" } });
  await run();
  expect([pay.runs, server.consumed]).toEqual([[], []]);
  const [{ id }] = await seal.pending();
  await (await testApprover({ ...seal, serviceUrl: undefined })).approve(id);
  expect(codes(await run(resume()))).toEqual(["ok"]);
  expect(server.consumed).toHaveLength(1);
});

test.each([
  ["ACTIVE", "ok"],
  ["CANCELLED", "gate_unavailable"],
])("a tool that paused itself is resumed under a delegation that is %s: %s", async (status, code) => {
  const server = await standIn({ "/agent/delegation/buyer/status": () => [200, { status }] });
  const { run } = payer(server.service, { body: () => interrupt("Sure?") });
  await run();
  expect(codes(await run(resume()))).toEqual([code]);
});

test("the key that signs receipts never signs the server's opaque challenge", async () => {
  const causeOf = watchCauses();
  const server = await standIn();
  const home = join(scratchFolder(), "home");
  mkdirSync(home);
  copyFileSync(server.service.agentKey, join(home, "agent-key.json"));
  expect(causeOf(replies(await payer(server.service, { home }).run())[0])).toContain("a key of its own");
  expect(server.started).toEqual([]);
});
