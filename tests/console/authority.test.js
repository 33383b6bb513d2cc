// Who may stop a request, and authority that has ended.
import { testApprover } from "callseal/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import {
  all,
  consolePaths,
  createHandler,
  newSeed,
  refusalChallenge,
  run,
  signerFromSeed,
} from "../../dist/internals/service.js";
import { ask, openSeal, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { describeOnEachStore } from "../support/postgres.js";
import { openTeam, visitor } from "./team.js";

const statusOf = async (reply) => (await reply).status;
const GRANT = { risk: "write", approval: "passkey", grant: { calls: 3, minutes: 10 } };

async function pausedCall(terms, options) {
  const seal = openSeal({ tools: { transfer: { risk: "destructive", ...terms } } }, options);
  const turns = [{ name: "transfer", args: { to: "acme" } }];
  await WAYS_IN.middleware({ seal, tools: [spyTool("transfer")], turns }).invoke(ask(), thread());
  return { seal, ...(await seal.pending())[0] };
}

test("on this machine a link is enough to reject, unless approvers are named", async () => {
  const rejectBy = ({ id, url }) => visitor(new URL(url).origin).call(`../requests/${id}/reject`, {});
  expect(await statusOf(rejectBy(await pausedCall({})))).toBe(200);
  const named = await pausedCall({ approvers: ["ann"] });
  expect(await statusOf(rejectBy(named))).toBe(401);
  const [ann, bo] = [
    await testApprover(named.seal, { name: "ann" }),
    await testApprover(named.seal, { name: "bo" }),
  ];
  await expect(bo.reject(named.id)).rejects.toMatchObject({ code: "forbidden" });
  await ann.reject(named.id);
  expect(await named.seal.pending()).toEqual([]);
});

describeOnEachStore("authority in a team", (newStore) => {
  async function newTeam() {
    const team = await openTeam(await newStore());
    const lead = await team.signIn("lead", "administrator");
    const agentId = team.service.agentId;
    async function propose(rules = {}) {
      const policyId = (await lead.call("policies/create", { name: "p", rules })).body.id;
      const proposal = { agentId, policyId, expiresAt: Date.now() + 3_600_000, quorum: 1 };
      return (await lead.call("delegations/propose", proposal)).body;
    }
    async function sign(request, member = lead) {
      const { challenge } = await team.core.requests.view(request);
      return statusOf(
        member.call(`../requests/${request}/approve`, member.passkey.sign(challenge, team.service.url)),
      );
    }
    const delegation = async (id) => (await lead.call("delegations")).body.find((row) => row.id === id);
    return { ...team, lead, propose, sign, delegation };
  }

  test("only someone who may answer now can reject, and the log names them", async () => {
    const { service, core, lead, signIn } = await newTeam();
    const [ann, gone, left, other] = await Promise.all(
      ["ann", "gone", "left", "other"].map((name) => signIn(name, "approver")),
    );
    const { id } = await pausedCall({ approvers: ["ann", "gone", "left"] }, { service });
    const path = `../requests/${id}/reject`;
    const bySignature = ({ passkey }, signed = {}) =>
      statusOf(
        visitor(service.url).call(path, {
          reason: "No.",
          assertion: passkey.sign(
            refusalChallenge({ action: "reject", id, reason: "No.", ...signed }),
            service.url,
          ),
        }),
      );
    await lead.signed("people/remove", { name: "gone" });
    const { cookie } = left;
    await left.call("sign-out", {});
    for (const member of [visitor(service.url), gone, left])
      expect(await statusOf(member.call(path, {}))).toBe(401);
    expect(await statusOf(left.call(path, {}, { cookie }))).toBe(401);
    expect([await statusOf(other.call(path, {})), await bySignature(other), await bySignature(gone)]).toEqual(
      [403, 403, 403],
    );
    for (const signed of [{ id: "another" }, { action: "revoke" }, { reason: "Yes." }])
      expect(await bySignature(ann, signed)).toBe(403);
    expect((await core.requests.view(id)).status).toBe("pending");
    expect(await bySignature(ann)).toBe(200);
    const records = await core.database.read(all`select body from audit_records`);
    expect(
      records.map(({ body }) => JSON.parse(body)).filter(({ kind }) => kind === "rejected"),
    ).toMatchObject([{ request: id, by: "ann", reason: "No." }]);
  });

  test.each([
    ["reject", "a session"],
    ["reject", "a passkey"],
    ["revoke", "a session"],
    ["revoke", "a passkey"],
  ])(
    "someone who loses the right while their %s by %s is on its way changes nothing",
    async (action, way) => {
      const { service, core, signIn } = await newTeam();
      const { passkey, cookie } = await signIn("ann", "approver");
      const { id } = await pausedCall(GRANT, { service });
      const browser = visitor(service.url, passkey, createHandler(core, service.url));
      const assertion =
        way === "a passkey" ? passkey.sign(refusalChallenge({ action, id }), service.url) : undefined;
      if (!assertion) browser.cookie = cookie;
      const commit = core.journal.commit.bind(core.journal);
      vi.spyOn(core.journal, "commit").mockImplementationOnce(async (task) => {
        await commit(() => run`update people set role = 'auditor' where name = 'ann'`);
        return commit(task);
      });
      expect(await statusOf(browser.call(`../requests/${id}/${action}`, { assertion }))).toBe(403);
      expect((await core.requests.view(id)).status).toBe("pending");
    },
  );

  test("a rejection that the browser sends twice still counts, and another person's does not", async () => {
    const { service, lead, signIn } = await newTeam();
    const ann = await signIn("ann", "approver");
    const { id } = await pausedCall({}, { service });
    const counts = async (member, reason) =>
      (await member.call(`../requests/${id}/reject`, { reason })).body.counted;
    expect([await counts(ann, "No."), await counts(ann, "No.")]).toEqual([true, true]);
    expect([await counts(ann, "Another reason."), await counts(lead, "No.")]).toEqual([false, false]);
  });

  test("an approver cannot reject a delegation", async () => {
    const { lead, signIn, propose, delegation } = await newTeam();
    const { id, request } = await propose();
    const path = `../requests/${request}/reject`;
    expect(await statusOf((await signIn("ann", "approver")).call(path, {}))).toBe(403);
    expect(await statusOf(lead.call(path, {}))).toBe(200);
    expect((await delegation(id)).state).toBe("rejected");
  });

  test("an auditor reads every list, and changes and signs nothing", async () => {
    const { service, signIn, sign, callseal } = await newTeam();
    const auditor = await signIn("audit", "auditor");
    const reads = /^(session|nonce|sign-in|sign-out|audit\/.*|activity.*)$/;
    for (const [route, item] of Object.entries(consolePaths)) {
      const path = route.replace("/api/console/", "");
      if (path === route || reads.test(path)) continue;
      expect(await statusOf(auditor.call(path, item.post && {})), path).toBe(
        item.post || path === "connection" ? 403 : 200,
      );
    }
    expect(await statusOf(auditor.call("audit/verify", { again: false }))).toBe(200);
    const { id } = await pausedCall({}, { service });
    expect([await sign(id, auditor), await statusOf(auditor.call(`../requests/${id}/reject`, {}))]).toEqual([
      403, 403,
    ]);
    expect((await callseal("groups", "add", "managers", "audit")).status).toBe(1);
    const started = await fetch(`${service.url}/challenge/start`, {
      method: "POST",
      headers: { authorization: `Bearer ${service.apiKey}` },
      body: JSON.stringify({ userId: "audit", action: "pay", recipient: "acme" }),
    });
    expect(await started.text()).toContain("user_not_found");
  });

  test.each([
    ["removed", "people/remove", { name: "ann" }],
    ["made an auditor", "people/role", { name: "ann", role: "auditor" }],
  ])("a grant is void once its signer is %s", async (_how, path, fields) => {
    const { service, lead, callseal } = await newTeam();
    const { seal, id } = await pausedCall(GRANT, { service });
    await (await testApprover(seal, { name: "ann" })).grant(id);
    expect(await statusOf(visitor(service.url).call(`../requests/${id}/revoke`, {}))).toBe(401);
    expect((await lead.call("grants")).body).toMatchObject([{ status: "active" }]);
    await lead.signed(path, fields);
    expect((await lead.call("grants")).body).toMatchObject([{ status: "void" }]);
    expect((await callseal("grants", "list")).stdout).toMatch(/transfer +void/);
  });

  test("a delegation ends with its policy", async () => {
    const { lead, propose, sign, delegation } = await newTeam();
    const end = Date.now() + 600_000;
    const rules = { expiresAt: new Date(end).toISOString() };
    const { id, request } = await propose(rules);
    await sign(request);
    expect(await delegation(id)).toMatchObject({ state: "active", expiresAt: end });
    expect((await lead.call("agents")).body).toMatchObject([{ delegatedUntil: end }]);
    vi.useFakeTimers({ toFake: ["Date"], now: end });
    onTestFinished(() => vi.useRealTimers());
    expect(await delegation(id)).toMatchObject({ state: "expired", endedBecause: "Its policy expired." });
    expect((await lead.call("agents")).body).toMatchObject([{ delegatedUntil: null }]);
    expect((await propose(rules)).error).toContain("This policy expired");
  });

  test("a proposal cannot be signed after a newer one, or after its agent's key is replaced", async () => {
    const { service, core, lead, propose, sign, delegation } = await newTeam();
    const loose = await propose();
    const tight = await propose({ maxAmountPerAction: 5 });
    expect([tight.superseded, await sign(loose.request)]).toEqual([[loose.id], 409]);
    expect((await delegation(loose.id)).state).toBe("superseded");
    expect((await core.requests.view(loose.request)).reason).toMatch(/newer delegation/);
    await lead.signed("agents/rekey", {
      id: service.agentId,
      publicKey: signerFromSeed(newSeed()).publicKey,
    });
    expect(await sign(tight.request)).toBe(409);
    expect(await delegation(tight.id)).toMatchObject({
      state: "cancelled",
      endedBecause: "The agent's key was replaced.",
    });
  });
});
