// What became of a call, as real agents make it. The index and a request's own view must tell the same.
import { readFileSync } from "node:fs";
import { interrupt } from "@langchain/langgraph";
import { testApprover } from "callseal/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { lifeOfRequest, livesOf, openCore } from "../../dist/internals/service.js";
import { openTeam } from "../console/team.js";
import { ask, auditLog, openSeal, resume, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { asked, claimed, ended, signed } from "./entries.js";

const pay = (args = { amount: 90 }) => ({ name: "pay", args });
const PASSKEY = { risk: "destructive", summary: "Pay {amount}" };
const stepsOf = ({ steps }) => steps.map(({ what, by }) => (by ? `${what} ${by}` : what));

/** An agent that has been asked to go. `lives()` gives its calls, oldest first. */
async function started(rule, { turns = [pay()], body, schema, core: given, ...options } = {}) {
  const seal = openSeal({ tools: { pay: { trustedOutput: true, ...rule } } }, options);
  const agent = WAYS_IN.middleware({ seal, tools: [spyTool("pay", schema, body)], turns });
  await agent.invoke(ask(), thread());
  const core = given ?? (await openCore({ home: seal.home }));
  if (!given) onTestFinished(() => core.close());
  async function lives() {
    await core.activity.catchUp();
    const { calls } = await core.activity.page();
    for (const life of calls.filter(({ request }) => request))
      expect(await core.database.read(lifeOfRequest(life.request))).toEqual(life);
    return calls.reverse();
  }
  return {
    seal,
    agent,
    core,
    lives,
    life: async () => (await lives())[0],
    ids: (await seal.pending()).map(({ id }) => id),
    wake: (value) => agent.invoke(resume(value), thread()),
  };
}

function later(ms) {
  const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now() + ms);
  onTestFinished(() => clock.mockRestore());
}

test("a call waits, takes each signature, runs, and stays one row when it is replayed or its time has passed", async () => {
  const during = [];
  const body = async () => String(during.push(await call.life()));
  const call = await started({ ...PASSKEY, quorum: 2 }, { body, user: () => ({ id: "cy" }) });
  const [ada, bo] = [
    await testApprover(call.seal, { name: "ada" }),
    await testApprover(call.seal, { name: "bo" }),
  ];
  const paused = await call.agent.graph.getState(thread());
  await ada.approve(call.ids[0]);
  expect(await call.life()).toMatchObject({
    state: "waiting",
    approvedBy: ["ada"],
    summary: "Pay 90",
    user: "cy",
  });
  await bo.approve(call.ids[0]);
  expect((await call.life()).state).toBe("approved");
  await call.wake();
  expect(during).toMatchObject([{ state: "running" }]);
  await call.agent.invoke(null, paused.config);
  later(48 * 3_600_000);
  const [life, ...others] = await call.lives();
  expect(others).toEqual([]);
  expect(life).toMatchObject({
    state: "ran",
    authority: "passkey",
    reason: "It ran after ada and bo signed it.",
  });
  expect(stepsOf(life)).toEqual(["asked", "signed ada", "signed bo", "running", "ran"]);
});

test("a signed call that throws has failed", async () => {
  const call = await started(PASSKEY, { body: () => Promise.reject(new Error("No.")) });
  await (await testApprover(call.seal)).approve(call.ids[0]);
  await call.wake();
  expect(await call.life()).toMatchObject({ state: "failed", authority: "passkey" });
});

test("a limit refuses a call after it was signed, and it stays refused when its thread moves on", async () => {
  const rule = { ...PASSKEY, limits: [{ sum: "amount", max: 100, per: "24h" }] };
  const call = await started(rule, { turns: [[pay(), pay({ amount: 80 })]] });
  const ada = await testApprover(call.seal, { name: "ada" });
  for (const id of call.ids) await ada.approve(id);
  await call.wake();
  await call.agent.invoke(ask("More."), thread());
  later(48 * 3_600_000);
  // The model makes both calls again in the new run.
  const lives = (await call.lives()).filter(({ request }) => call.ids.includes(request));
  expect(lives.map(({ state }) => state).sort()).toEqual(["ran", "refused"]);
  expect(lives.find(({ state }) => state === "refused")).toMatchObject({
    code: "limit_exceeded",
    approvedBy: ["ada"],
  });
});

test("a revoked delegation refuses a call after it was signed", async () => {
  const { service, core, signIn } = await openTeam();
  const call = await started(PASSKEY, { service, core });
  await (await testApprover(call.seal)).approve(call.ids[0]);
  const root = await signIn("root", "administrator");
  const [{ id, request }] = (await root.call("delegations")).body;
  expect((await core.database.read(lifeOfRequest(request))).state).toBe("ran");
  await root.signed("delegations/revoke", { id });
  await call.wake();
  await call.seal.close();
  expect(await call.life()).toMatchObject({ state: "refused", code: "delegation_invalid" });
});

test("a rejection that follows an approval stands, and names who", async () => {
  const call = await started(PASSKEY);
  await (await testApprover(call.seal, { name: "ada" })).approve(call.ids[0]);
  await call.core.requests.reject(call.ids[0], "bo", "Too much.");
  await call.wake();
  const life = await call.life();
  expect(life).toMatchObject({
    state: "rejected",
    decidedBy: "bo",
    reason: expect.stringContaining("Too much."),
  });
  expect(stepsOf(life)).toEqual(["asked", "signed ada", "rejected bo"]);
});

test("a call that its thread leaves behind is withdrawn", async () => {
  const call = await started(PASSKEY);
  await call.agent.invoke(ask("Never mind."), thread());
  expect((await call.life()).state).toBe("withdrawn");
});

test.each([
  [false, "Nobody answered in time."],
  [true, "It was approved, but its agent did not take it up in time."],
])("a request expires (approved: %s)", async (isApproved, reason) => {
  const call = await started(PASSKEY);
  if (isApproved) await (await testApprover(call.seal)).approve(call.ids[0]);
  later(2 * 3_600_000);
  expect(await call.life()).toMatchObject({ state: "expired", reason });
});

test("an edited call is one row with its new arguments, and a confirmation is no signature", async () => {
  const call = await started(
    { risk: "write", approval: "confirm", editable: ["amount"] },
    { schema: z.object({ amount: z.number() }) },
  );
  await call.seal.confirm(call.ids[0], { edit: { amount: 60 } });
  expect((await call.life()).state).toBe("edited");
  await call.wake();
  const lives = await call.lives();
  expect(lives).toMatchObject([{ state: "ran", args: { amount: 60 }, authority: "confirm", approvedBy: [] }]);
  expect(await call.core.database.read(lifeOfRequest(call.ids[0]))).toEqual(lives[0]);
});

const GRANTS = { risk: "write", approval: "passkey", grant: { calls: 3, minutes: 5 } };

test("calls under a grant name its signer, and a later revocation does not undo them", async () => {
  const call = await started(GRANTS, { turns: [pay(), pay({ amount: 1 })] });
  await (await testApprover(call.seal, { name: "ada" })).grant(call.ids[0]);
  await call.wake();
  await call.core.requests.revokeGrant(call.ids[0], "bo");
  const ran = { state: "ran", authority: "grant", approvedBy: ["ada"] };
  expect(await call.lives()).toMatchObject([ran, ran]);
});

test("a grant that is revoked before its first call stops that call", async () => {
  const call = await started(GRANTS);
  await (await testApprover(call.seal)).grant(call.ids[0]);
  await call.core.requests.revokeGrant(call.ids[0], "bo");
  expect(await call.life()).toMatchObject({ state: "rejected", decidedBy: "bo" });
});

test("a tool's own interrupt pauses its call", async () => {
  const call = await started({ risk: "write" }, { body: () => interrupt("Sure?") });
  expect(await call.life()).toMatchObject({ state: "paused", authority: "agent" });
  await call.wake("yes");
  expect(stepsOf(await call.life())).toEqual(["running", "paused", "running", "ran"]);
});

test("a cached read and an observed call say so", async () => {
  const reads = await started(
    { risk: "read", cache: true, summary: "Look at {amount}" },
    { turns: [pay(), pay()] },
  );
  expect(await reads.lives()).toMatchObject([
    { state: "ran", summary: "Look at 90" },
    { state: "ran", code: "cached" },
  ]);
  const observed = await started(PASSKEY, { mode: "observe" });
  expect((await observed.life()).reason).toMatch(
    /^Observe mode let it run, or a person would have been asked\./,
  );
});

test("a call that is refused before the policy sees it shows its arguments, and no secret", async () => {
  const args = { amount: "lots", password: "correct-horse-battery-9" };
  const schema = z.object({ amount: z.number(), password: z.string() });
  const call = await started({ risk: "write" }, { schema, turns: [pay(args)] });
  expect(await call.life()).toMatchObject({
    state: "refused",
    code: "invalid_arguments",
    args: { amount: "lots" },
  });
  expect(JSON.stringify(await auditLog(call.seal))).not.toContain(args.password);
});

test("a rule's refusal is told in its own words, unless they could quote a secret", async () => {
  const rules = [{ require: "args.amount < 50", message: "That is too much." }];
  const call = await started(
    { risk: "write", rules },
    {
      schema: z.object({ amount: z.number(), pin: z.number().optional() }),
      turns: [pay(), pay({ amount: 90, pin: 48_151_623 })],
    },
  );
  expect((await call.lives()).map(({ reason }) => reason)).toEqual([
    expect.stringContaining("That is too much."),
    "Its arguments break a rule of the policy.",
  ]);
});

const CALL = { agent: "a", thread: "t", task: "1", tool: "pay" };

test("a start with no end is running until its deadline, and then unknown", () => {
  const stateAt = (now, ...entries) => livesOf(entries, now)[0].state;
  const start = { kind: "started", at: 0, pass: "p", ...CALL };
  expect([stateAt(999, claimed(CALL, 0, [])), stateAt(1000, claimed(CALL, 0, []))]).toEqual([
    "running",
    "unknown",
  ]);
  expect([stateAt(1, start), stateAt(1e6, start)]).toEqual(["running", "unknown"]);
  const end = ended(CALL, 5, "failed", { pass: "p" });
  expect(livesOf([start, end, end], 1e6).map(stepsOf)).toEqual([["failed"]]);
});

test.each(["ran", "failed"])("a call that %s says so, whatever its writers' clocks and order", (outcome) => {
  let seed = 1;
  const random = () => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % 500;
  };
  for (let round = 0; round < 200; round++) {
    const entries = [
      asked(CALL, random()),
      signed(CALL, random(), "ada"),
      claimed(CALL, random(), ["ada"]),
      ended(CALL, random(), outcome),
      ended(CALL, random(), "replayed"),
      ended(CALL, random(), "refused", { reason: "already_ran" }),
    ].sort(() => random() - 250);
    const lives = livesOf(entries, round * 1000);
    expect(lives).toMatchObject([{ state: outcome, approvedBy: ["ada"] }]);
    expect(stepsOf(lives[0])).not.toContain("refused");
  }
});

test("FortSignal's decisions are rows, and an allow does not claim that anything ran", () => {
  const denied = {
    kind: "wire_denied",
    at: 2,
    agent: "a",
    action: "pay",
    recipient: "x",
    reason: "quota_exceeded",
  };
  const allowed = {
    kind: "wire_allowed",
    at: 1,
    signal: "s",
    user: "ada",
    intent: { action: "pay", amount: 5 },
  };
  const refused = { state: "refused", reason: "It would have passed a limit.", args: { recipient: "x" } };
  expect(livesOf([denied, denied, allowed], 3)).toMatchObject([
    { state: "unknown", tool: "pay", approvedBy: ["ada"], args: { amount: 5 } },
    refused,
    refused,
  ]);
});

test("the release's log folds whole", () => {
  const lines = readFileSync(new URL("../compat/releases/0.1.0/sqlite-log.jsonl", import.meta.url), "utf8");
  const entries = lines
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const lives = livesOf(entries, entries.at(-1).at);
  const count = (state) => lives.filter((life) => life.state === state).length;
  expect(lives.find(({ thread }) => thread === "toolNode-approved").reason).toMatch(
    /does not say whether that is enough/,
  );
  expect(count("unknown")).toBe(0);
  expect(count("ran")).toBe(
    entries.filter(({ outcome }) => outcome === "ran" || outcome === "cached").length,
  );
  expect(lives.filter(({ request }) => request)).toHaveLength(
    entries.filter(({ kind }) => kind === "requested").length,
  );
});
