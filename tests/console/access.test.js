import { createService } from "callseal/service";
import { expect, onTestFinished, test, vi } from "vitest";
import { enrollSoftwarePasskey, consolePaths as paths, run } from "../../dist/internals/service.js";
import { describeOnEachStore } from "../support/postgres.js";
import { agentCall, openTeam, visitor } from "./team.js";

const OPEN = ["session", "nonce", "sign-in"];
const FOR_APPROVERS = [
  "sign-out",
  "inbox",
  "people",
  "passkeys/add",
  "passkeys/remove",
  "invitations",
  "invitations/cancel",
];
const GUARDED = Object.entries(paths)
  .filter(([path]) => path.startsWith("/api/console/"))
  .map(([path, item]) => [path.slice("/api/console/".length), item.post && {}])
  .filter(([path]) => !OPEN.includes(path));
const statusOf = async (reply) => (await reply).status;

function skipAhead(ms) {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + ms });
  onTestFinished(() => vi.useRealTimers());
}

describeOnEachStore("the console's API", (newStore) => {
  const newTeam = async () => openTeam(await newStore());

  test("an API key opens nothing in the console, and cannot approve", async () => {
    const { service, core } = await newTeam();
    const program = visitor(service.url);
    const key = { authorization: `Bearer ${service.apiKey}`, cookie: `callseal=${service.apiKey}` };
    expect(GUARDED.length).toBeGreaterThan(15);
    for (const [path, body] of GUARDED) expect(await statusOf(program.call(path, body, key)), path).toBe(401);
    await agentCall(service, "destructive", { to: "acme" });
    const [{ id }] = await core.requests.pending();
    expect(await statusOf(program.call(`../requests/${id}/approve`, {}, key))).toBe(400);
    expect((await core.requests.view(id)).status).toBe("pending");
  });

  test("an approver cannot administer, and sees only their own passkeys", async () => {
    const { signIn } = await newTeam();
    const [approver, administrator] = [
      await signIn("on-call", "approver"),
      await signIn("lead", "administrator"),
    ];
    for (const [path, body] of GUARDED.filter(([path]) => !FOR_APPROVERS.includes(path))) {
      expect(await statusOf(approver.call(path, body)), path).toBe(403);
    }
    expect((await approver.call("people")).body.map(({ name }) => name)).toEqual(["on-call"]);
    for (const [path, fields, status] of [
      ["passkeys/add", { name: "lead" }, 403],
      ["people/invite", { name: "on-call", role: "administrator" }, 403],
      ["passkeys/remove", { name: "lead", id: administrator.passkey.id }, 403],
      ["passkeys/remove", { name: "on-call", id: administrator.passkey.id }, 404],
      ["passkeys/add", { name: "on-call", replaces: administrator.passkey.id }, 404],
      ["passkeys/add", { name: "on-call" }, 200],
    ]) {
      expect(await statusOf(approver.signed(path, fields)), JSON.stringify(fields)).toBe(status);
    }
  });

  test("another site's request and a malformed body are refused in JSON", async () => {
    const lead = await (await newTeam()).signIn("lead", "administrator");
    for (const origin of ["http://localhost:1", "null", ""]) {
      expect(await statusOf(lead.call("policies/create", { name: "p", rules: {} }, { origin }))).toBe(403);
    }
    for (const [path] of [["sign-in"], ...GUARDED.filter(([path, body]) => body && path !== "sign-out")]) {
      for (const body of ["{", "null", "[]", '{"id":"a\\u0000"}']) {
        expect(await lead.call(path, body), path).toMatchObject({
          status: 400,
          body: { code: "invalid_request" },
        });
      }
    }
    expect(await statusOf(lead.call("policies/create", { name: "a\0", rules: {} }))).toBe(400);
    expect((await lead.call("policies")).body).toHaveLength(1);
  });

  test("revoking takes the member's own fresh passkey over that delegation, and holds at once", async () => {
    const { service, signIn } = await newTeam();
    const [lead, other] = [await signIn("lead", "administrator"), await signIn("other", "administrator")];
    const [{ id }] = (await lead.call("delegations")).body;
    const path = "delegations/revoke";
    const { nonce } = (await lead.call("nonce")).body;
    expect(await statusOf(lead.call(path, { id }))).toBe(400);
    for (const proof of [
      await lead.proof(path, { id: "del_another" }),
      await lead.proof("api-keys/revoke", { id }),
      await lead.proof(path, { id }, `9${nonce}`),
      await other.proof(path, { id }),
    ]) {
      expect(await statusOf(lead.call(path, { id, proof }))).toBe(403);
    }
    expect((await agentCall(service, "write", { to: "acme" }, "before")).runs).toHaveLength(1);
    expect(await statusOf(lead.signed(path, { id }))).toBe(200);
    expect((await agentCall(service, "write", { to: "acme" }, "after")).runs).toEqual([]);
  });

  test("a proof works once and briefly, and a session expires", async () => {
    const lead = await (await newTeam()).signIn("lead", "administrator");
    const [proof, late] = [await lead.proof("sign-in", {}), await lead.proof("sign-in", {})];
    const racing = await Promise.all([1, 2, 3].map(() => statusOf(lead.call("sign-in", { proof }))));
    expect(racing.sort()).toEqual([200, 403, 403]);
    skipAhead(6 * 60_000);
    expect(await statusOf(lead.call("sign-in", { proof: late }))).toBe(403);
    expect(await statusOf(lead.call("inbox"))).toBe(200);
    vi.setSystemTime(Date.now() + 8 * 3_600_000);
    expect(await statusOf(lead.call("inbox"))).toBe(401);
  });

  test("a session ends with its passkey, its person or a sign-out, and the last administrator stays", async () => {
    const { signIn } = await newTeam();
    const lead = await signIn("lead", "administrator");
    const [lost, gone] = [await signIn("lost", "approver"), await signIn("gone", "approver")];
    const { link } = (await gone.signed("passkeys/add", { name: "gone" })).body;
    await lead.signed("passkeys/remove", { name: "lost", id: lost.passkey.id });
    for (const name of ["gone", "test administrator"]) await lead.signed("people/remove", { name });
    for (const member of [lost, gone]) {
      expect(await statusOf(member.call("inbox"))).toBe(401);
      expect(await statusOf(member.signed("sign-in", {}))).toBe(403);
    }
    expect(await statusOf(fetch(link.replace("/enroll/", "/api/invitations/")))).toBe(404);
    expect(await statusOf(lead.signed("people/remove", { name: "lead" }))).toBe(409);
    expect(await statusOf(lead.signed("people/role", { name: "lead", role: "approver" }))).toBe(409);
    expect(await statusOf(lead.signed("passkeys/remove", { name: "lead", id: lead.passkey.id }))).toBe(409);
    const { cookie } = lead;
    await lead.call("sign-out", {});
    expect(await statusOf(lead.call("inbox", undefined, { cookie }))).toBe(401);
  });

  test("replicas share a session, whose cookie is Secure on https and kept to the service's path", async () => {
    const { store, core } = await newTeam();
    const url = "https://localhost/seal";
    const replicas = [createService({ ...store, url }), createService({ ...store, url })];
    onTestFinished(() => Promise.all(replicas.map((replica) => replica.close())));
    let turn = 0;
    const passkey = await enrollSoftwarePasskey(core, "lead", "administrator");
    const lead = visitor(url, passkey, (request) => replicas[turn++ % 2].fetch(request));
    expect((await lead.signed("sign-in", {})).setCookie).toMatch(
      /Path=\/seal; HttpOnly; Secure; SameSite=Strict/,
    );
    expect([await statusOf(lead.call("inbox")), await statusOf(lead.call("inbox"))]).toEqual([200, 200]);
  });

  test("the audit log pages without gaps, and its verdict is kept until it is asked for again", async () => {
    const { core, signIn } = await newTeam();
    const lead = await signIn("lead", "administrator");
    for (let n = 0; n < 240; n++) {
      core.journal.record({
        kind: "rejected",
        agent: "a",
        thread: `t${n % 2}`,
        request: String(n),
        by: 'É "100%"',
      });
    }
    await core.journal.flush();
    const found = [];
    let before;
    do {
      const { body } = await lead.call("audit/search", {
        text: 'é "100%',
        thread: "t1",
        kind: "rejected",
        before,
      });
      found.push(...body.records.map(({ entry }) => Number(entry.request)));
      before = body.next;
    } while (before);
    expect(found).toEqual(Array.from({ length: 120 }, (_, n) => 239 - 2 * n));

    const state = async (again = false) => (await lead.call("audit/verify", { again })).body.state;
    await expect.poll(() => state()).toBe("verified");
    await core.journal.commit(() => run`update audit_records set body = 'damaged' where seq = 200`);
    expect(await state()).toBe("verified");
    await state(true);
    await expect.poll(() => state()).toBe("broken");
    expect((await lead.call("audit/search", { text: "damaged" })).body.records).toHaveLength(1);
  });

  test("a removed administrator's signature no longer counts towards a delegation", async () => {
    const { service, core, signIn } = await newTeam();
    const [lead, gone, third] = await Promise.all(
      ["lead", "gone", "third"].map((name) => signIn(name, "administrator")),
    );
    const [{ id: policyId }] = (await lead.call("policies")).body;
    const proposal = { agentId: service.agentId, policyId, expiresAt: Date.now() + 60_000, quorum: 2 };
    expect(await statusOf(lead.call("delegations/propose", { ...proposal, quorum: 5 }))).toBe(409);
    const { id, request } = (await lead.call("delegations/propose", proposal)).body;
    const { challenge } = await core.requests.view(request);
    async function stateAfter({ passkey }) {
      await lead.call(`../requests/${request}/approve`, passkey.sign(challenge, service.url));
      return (await lead.call("delegations")).body.find((delegation) => delegation.id === id).state;
    }
    expect(await stateAfter(gone)).toBe("proposed");
    await lead.signed("people/remove", { name: "gone" });
    expect([await stateAfter(lead), await stateAfter(third)]).toEqual(["proposed", "active"]);
  });

  test("an administrator can read every list", async () => {
    const lead = await (await newTeam()).signIn("lead", "administrator");
    for (const [path] of GUARDED.filter(([path, body]) => !body && !["inbox", "connection"].includes(path))) {
      expect(await lead.call(path), path).toMatchObject({ status: 200, body: expect.any(Array) });
    }
  });
});
