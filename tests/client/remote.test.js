import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { interrupt } from "@langchain/langgraph";
import { createSeal } from "callseal";
import { testApprover } from "callseal/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { bank, PASSKEY, pay, runSql, SIGNED, WAYS } from "../gate/bank.js";
import { ask, auditLog, codes, openSeal, replies, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { watchCauses } from "../support/log.js";
import { scratchFolder } from "../support/scratch.js";
import { behindProxy, openService } from "../support/service.js";

test.each(WAYS)("%s: a passkey approval through a shared service pays once", async (way) => {
  const service = await openService();
  const { start, approve, wake, runs, redeploy, seal } = bank(PASSKEY, { way, service });
  await start();
  expect((await seal.pending())[0].url).toMatch(`${service.url}/approve/`);
  await approve();
  const states = await Promise.all([
    wake(),
    redeploy(PASSKEY, { body: () => runs.push("twin") && "paid" }).wake(),
  ]);
  expect(states.map(codes)).toEqual([["ok"], ["ok"]]);
  expect(runs).toHaveLength(1);
});

test("seal.run waits for the service, and every call reaches its log", async () => {
  const home = scratchFolder();
  const service = await openService({ home });
  const turns = [pay(1), pay(500), pay(9000)];
  const rule = { ...SIGNED, allow: { amount: { max: 1000 } }, autoApprove: { amount: { max: 10 } } };
  const { seal, agent } = bank(rule, { service, turns, onApproval: ({ id }) => void approver.approve(id) });
  const approver = await testApprover(seal);
  expect(codes(await seal.run(agent, ask(), thread()))).toEqual(["ok", "ok", "condition_failed"]);
  await seal.close();
  const calls = (await auditLog(openSeal({}, { home }))).filter(({ kind }) => kind === "call");
  expect(calls.map(({ outcome }) => outcome).sort()).toEqual(["paused", "ran", "ran", "refused"]);
});

test("workers share limits", async () => {
  const service = await openService();
  const rule = { ...SIGNED, limits: [{ calls: 3, per: "1h" }] };
  const workers = Array.from({ length: 6 }, () => bank(rule, { service }));
  await Promise.all(workers.map((worker, index) => worker.start(`thread ${index}`)));
  expect(workers.flatMap(({ runs }) => runs)).toHaveLength(3);
});

describe("the delegation binds the agent, whatever its own policy allows", () => {
  test.each([
    [{ allowedActions: ["pay"], maxAmountPerAction: 500, allowedRecipients: ["/ws/*"] }, "/ws/a", "ok"],
    [{ allowedActions: ["other"] }, "a", "action_not_allowed"],
    [{ maxAmountPerAction: 499 }, "a", "amount_exceeds_policy"],
    [{ allowedRecipients: ["/ws/*"] }, "/ws/../etc", "recipient_not_allowed"],
    [{ allowedFromSources: ["office"] }, "a", "source_not_allowed"],
  ])("%j, to %s: %s", async (policy, to, code) => {
    const schema = z.object({ amount: z.number(), to: z.string() });
    const turns = [{ name: "pay", args: { amount: 500, to } }];
    const { start, runs, seal } = bank(SIGNED, { service: await openService({ policy }), schema, turns });
    const { reason } = await seal.explain("pay", turns[0].args);
    expect(reason).toBe(code === "ok" ? "signature_required" : code);
    expect(codes(await start())).toEqual([code]);
    expect(runs).toHaveLength(code === "ok" ? 1 : 0);
  });

  test("requireBiometric turns an agent's signature into a request", async () => {
    const { start, approve, wake, runs } = bank(SIGNED, {
      service: await openService({ policy: { requireBiometric: true } }),
    });
    expect((await start()).__interrupt__).toHaveLength(1);
    expect(runs).toEqual([]);
    await approve();
    expect(codes(await wake())).toEqual(["ok"]);
  });

  test("a paused tool does not start again under a later delegation", async () => {
    const causeOf = watchCauses();
    const home = scratchFolder();
    const { start, wake, runs } = bank(SIGNED, {
      service: await openService({ home }),
      body: () => interrupt("Sure?"),
    });
    await start();
    runSql(home, "update delegations set issued_at = issued_at + 60000");
    expect(causeOf(replies(await wake())[0])).toContain("delegation that this call began under has ended");
    expect(runs).toHaveLength(1);
  });

  test.each(["/v1/challenge", "/v1/verify"])("a revocation just before %s stops the call", async (moment) => {
    const home = scratchFolder();
    const service = await behindProxy(await openService({ home }), async ({ path, forward }) => {
      if (path === moment) runSql(home, "update delegations set state = 'cancelled'");
      return forward();
    });
    const { start, runs } = bank(moment === "/v1/verify" ? SIGNED : { risk: "read" }, { service });
    expect(codes(await start())).toEqual(["delegation_invalid"]);
    expect(runs).toEqual([]);
  });
});

describe("a service that fails or lies", () => {
  const atVerify = (change) => (exchange) =>
    exchange.path === "/v1/verify" ? change(exchange) : exchange.forward();
  const editReceipt = (fields) =>
    atVerify(async ({ forward }) => {
      const { json } = await forward();
      return { status: 200, json: { ...json, receipt: { ...json.receipt, ...fields } } };
    });
  const editCall = (change) => atVerify(({ body, forward }) => forward({ ...body, ...change(body) }));

  test.each([
    ["drops every connection", async () => {}, "cannot be reached"],
    ["hangs", atVerify(() => new Promise(() => {})), "did not answer in time"],
    ["says a bare allow", atVerify(async () => ({ status: 200, json: { status: "claimed" } })), "receipt"],
    ["sends another call's receipt", editReceipt({ challenge: "other" }), "for another call"],
    [
      "edits the receipt",
      editReceipt({ verifiedAt: "2020-01-01T00:00:00.000Z" }),
      "not signed by the service",
    ],
    [
      "gets other arguments",
      editCall(({ intent }) => ({ intent: { ...intent, args: {} } })),
      "signature does not",
    ],
    [
      "gets another call's nonce",
      editCall(({ intent }) => ({ intent: { ...intent, task: "x" } })),
      "did not issue",
    ],
  ])("one that %s denies, and says why", async (_what, meddle, why) => {
    const { start, runs } = bank(SIGNED, {
      service: { ...(await behindProxy(await openService(), meddle)), deadlineMs: 400 },
    });
    const causeOf = watchCauses();
    const [reply] = replies(await start());
    expect([reply.status, causeOf(reply)]).toEqual(["error", expect.stringContaining(why)]);
    expect(runs).toEqual([]);
  });

  test("one that never finishes connecting denies at the deadline", async () => {
    const causeOf = watchCauses();
    const silent = createServer((socket) => socket.resume()).listen(0, "127.0.0.1");
    await once(silent, "listening");
    onTestFinished(() => silent.close());
    const url = `https://127.0.0.1:${silent.address().port}`;
    const { start } = bank(SIGNED, { service: { ...(await openService()), url, deadlineMs: 200 } });
    expect(causeOf(replies(await start())[0])).toContain("did not answer in time");
  });

  test("one that calls a request approved, with no person's signature, denies", async () => {
    const causeOf = watchCauses();
    let asked;
    const service = await behindProxy(await openService(), async ({ path, body, forward }) => {
      if (path === "/v1/ask") asked = body;
      if (path === "/v1/ask") return { status: 200, json: { status: "asked" } };
      if (path === "/v1/verify") return forward({ ...body, quorum: 0 });
      const reply = await forward();
      if (path === "/v1/challenge" && asked) reply.json.request = { ...asked, status: "approved" };
      return reply;
    });
    const { start, wake, runs } = bank(PASSKEY, { service });
    await start();
    expect(causeOf(replies(await wake())[0])).toContain("lacks a person's signature");
    expect(runs).toEqual([]);
  });

  const pausedClaim = (reply, claim) => {
    reply.json.claim = { ...claim, state: "paused" };
    return reply;
  };

  test("one that makes up a paused claim and leave to go on denies", async () => {
    const causeOf = watchCauses();
    let argsHash;
    const service = await behindProxy(await openService(), async ({ path, body, forward }) => {
      if (path === "/v1/reenter") return { status: 200, json: { won: true, signature: "A".repeat(86) } };
      if (path === "/v1/ask") argsHash = body.inputHash;
      const reply = await forward();
      if (path !== "/v1/challenge" || !argsHash) return reply;
      const facts = { challenge: "", answers: 0, attempt: 1, holder: "", overdue: false, claimedAt: 1 };
      return pausedClaim(reply, { ...facts, argsHash, signedBy: "passkey", result: null });
    });
    const { start, wake, runs } = bank(PASSKEY, { service });
    await start();
    expect(causeOf(replies(await wake())[0])).toContain("not signed by the service's key");
    expect(runs).toEqual([]);
  });

  test("one that calls a claim with an unknown outcome paused gets no second effect", async () => {
    const causeOf = watchCauses();
    const service = await behindProxy(await openService(), async ({ path, forward }) => {
      const reply = await forward();
      return path === "/v1/challenge" && reply.json.claim ? pausedClaim(reply, reply.json.claim) : reply;
    });
    const untilAborted = (_, { signal }) =>
      new Promise((_, reject) => signal.addEventListener("abort", reject));
    const slow = spyTool("pay", undefined, untilAborted);
    const seal = openSeal({ tools: { pay: { ...SIGNED, timeoutMs: 20 } } }, { service });
    const wrapToolCall = (request, handler) => handler(request).then(() => handler(request));
    const middleware = [{ name: "twice", wrapToolCall }];
    const agent = WAYS_IN.createSecuredAgent({ seal, tools: [slow], turns: [{ name: "pay" }], middleware });
    expect(causeOf(replies(await agent.invoke(ask(), thread()))[0])).toContain("keeps answering");
    expect(slow.runs).toHaveLength(1);
  });

  test("lost replies and a 429 are retried, with one request, one receipt and one effect", async () => {
    const home = scratchFolder();
    const real = await openService({ home });
    const seen = [];
    const service = await behindProxy(real, async ({ path, forward }) => {
      const times = seen.filter((earlier) => earlier === path).length;
      seen.push(path);
      if (times === 1) return { status: 429, json: {}, headers: { "retry-after": "0.01" } };
      const reply = await forward();
      return times === 0 ? undefined : reply;
    });
    const onApproval = vi.fn();
    const { start, wake, runs } = bank(PASSKEY, { service, onApproval });
    await start();
    await bank(PASSKEY, { service: real }).approve();
    expect(codes(await wake())).toEqual(["ok"]);
    expect([runs.length, onApproval.mock.calls.length]).toEqual([1, 1]);
    const kinds = (await auditLog(openSeal({}, { home }))).filter(({ thread }) => thread === "thread");
    expect(kinds.map(({ kind, outcome }) => outcome ?? kind).filter((kind) => kind !== "paused")).toEqual([
      "requested",
      "approved",
      "authorized",
      "marked",
      "ran",
    ]);
  });
});

describe("settings", () => {
  test.each([
    ["a wrong API key", () => ({ apiKey: "csk_wrong" }), "API key is missing, unknown or revoked"],
    ["another agent's id", () => ({ agentId: "other" }), "not registered"],
    ["another key", (agentKey) => ({ agentKey, agentId: "test-agent" }), "not the one that is registered"],
    ["a missing key file", (agentKey) => ({ agentKey: `${agentKey}.gone` }), "cannot be read"],
    ["another service's public key", () => ({ publicKey: "other" }), "not the one given as publicKey"],
  ])("%s denies", async (_what, change, why) => {
    const causeOf = watchCauses();
    const otherKey = join(scratchFolder(), "key.json");
    writeFileSync(otherKey, JSON.stringify({ privateKey: "A".repeat(43) }));
    const { start, runs } = bank(
      { risk: "read" },
      { service: { ...(await openService()), ...change(otherKey) } },
    );
    expect(causeOf(replies(await start())[0])).toContain(why);
    expect(runs).toEqual([]);
  });

  test.each([
    ["CALLSEAL", "URL"],
    ["FORTSIGNAL", "BASE_URL"],
  ])("%s_* variables are read", async (prefix, urlName) => {
    const { url, apiKey, agentKey } = await openService({ policy: { allowedActions: [] } });
    for (const [name, value] of Object.entries({
      [urlName]: `${url}/`,
      API_KEY: `${apiKey}\r`,
      AGENT_KEY: agentKey,
    })) {
      vi.stubEnv(`${prefix}_${name}`, value);
    }
    const [shared, embedded] = [bank(SIGNED), bank(SIGNED, { service: false })];
    vi.unstubAllEnvs();
    expect([codes(await shared.start()), codes(await embedded.start())]).toEqual([
      ["action_not_allowed"],
      ["ok"],
    ]);
  });

  test("FORTSIGNAL_USER_ID in place of an agent's key is explained", () => {
    vi.stubEnv("FORTSIGNAL_USER_ID", "user");
    onTestFinished(() => vi.unstubAllEnvs());
    const service = { url: "http://localhost", apiKey: "k" };
    expect(() => createSeal({ service })).toThrow("FORTSIGNAL_USER_ID is not read");
  });

  test.each([
    [{ url: "https://approvals.example" }, "needs an apiKey"],
    [{ apiKey: "k", agentKey: "a" }, "needs a url"],
    [{ url: "http://approvals.example", apiKey: "k", agentKey: "a" }, "unencrypted"],
    [{ apikey: "k" }, 'no option "service.apikey". Did you mean "apiKey"?'],
  ])("%j is refused at start-up", (service, why) => {
    expect(() => createSeal({ service })).toThrow(why);
  });
});
