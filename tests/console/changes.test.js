import { join } from "node:path";
import { expect, test } from "vitest";
import { newSeed, run, signerFromSeed } from "../../dist/internals/service.js";
import { describeOnEachStore } from "../support/postgres.js";
import { scratchFolder } from "../support/scratch.js";
import { agentCall, openTeam } from "./team.js";

const statusOf = async (reply) => (await reply).status;

describeOnEachStore("changes to the team", (newStore) => {
  async function newTeam() {
    const team = await openTeam(await newStore());
    const json = async (...args) => JSON.parse((await team.callseal(...args, "--json")).stdout);
    return { ...team, json, lead: await team.signIn("lead", "administrator") };
  }

  test("an app's user cannot sign in, and is invited only to replace their passkey", async () => {
    const { service, core, lead, signIn, json } = await newTeam();
    const user = await signIn("shopper", "approver");
    await core.journal.commit(() => run`update people set role = 'user' where name = 'shopper'`);
    expect(await statusOf(user.call("inbox"))).toBe(401);
    expect(await user.signed("sign-in", {})).toMatchObject({ status: 403, setCookie: null });
    for (const [path, name, role, status] of [
      ["people/invite", "shopper", "approver", 409],
      ["people/invite", "lead", "user", 404],
      ["people/invite", "nobody", "user", 404],
      ["people/role", "shopper", "administrator", 404],
    ]) {
      expect(await statusOf(lead.signed(path, { name, role })), `${name} ${role}`).toBe(status);
    }
    for (const { invitation } of [
      (await lead.signed("people/invite", { name: "shopper", role: "user" })).body,
      await json("people", "invite", "shopper", "--role", "user"),
    ]) {
      expect(await statusOf(fetch(`${service.url}/api/invitations/${invitation}`))).toBe(404);
      const rotate = () =>
        fetch(`${service.url}/register/start`, {
          method: "POST",
          headers: { authorization: `Bearer ${service.apiKey}` },
          body: JSON.stringify({ userId: "shopper", rotate: true, invitation }),
        });
      expect([await statusOf(rotate()), await statusOf(rotate())]).toEqual([200, 403]);
    }
  });

  test("a new role and a removed passkey hold at once in an open session", async () => {
    const { lead, signIn, callseal } = await newTeam();
    const member = await signIn("on-call", "approver");
    await lead.signed("people/role", { name: "on-call", role: "administrator" });
    expect(await statusOf(member.call("agents"))).toBe(200);
    await callseal("people", "role", "on-call", "approver");
    expect(await statusOf(member.call("agents"))).toBe(403);
    await callseal("people", "remove-passkey", "on-call", "--", member.passkey.id);
    expect(await statusOf(member.call("inbox"))).toBe(401);
  });

  test("replacing an agent's key ends the old key and its delegation, and a wrong id is refused", async () => {
    const { service, lead, json } = await newTeam();
    const [id, { publicKey }] = [service.agentId, signerFromSeed(newSeed())];
    const runs = async (thread) => (await agentCall(service, "write", { to: "acme" }, thread)).runs.length;
    expect(await statusOf(lead.signed("agents/rekey", { id: "mistyped", publicKey }))).toBe(404);
    expect(await runs("before")).toBe(1);
    await lead.signed("agents/rekey", { id, publicKey });
    expect(await runs("after")).toBe(0);
    expect((await lead.call("agents")).body).toMatchObject([{ id, publicKey, delegatedUntil: null }]);
    const made = await json("agents", "rekey", id, "--out", join(scratchFolder(), "key.json"));
    expect((await lead.call("agents")).body).toMatchObject([{ publicKey: made.publicKey }]);
  });

  test("fields that cannot be signed, and bodies of brackets, are the caller's fault", async () => {
    const { lead } = await newTeam();
    const proof = await lead.proof("agents/rekey", {});
    const errorOf = async (body) => {
      const reply = await lead.call("agents/rekey", body);
      return `${reply.status} ${reply.body.error}`;
    };
    expect(await errorOf({ id: "a", publicKey: "\ud800", proof })).toMatch(/^400 /);
    expect(await errorOf("[".repeat(101))).toBe("400 The body is nested over 100 deep.");
    expect(await errorOf(JSON.stringify({ id: `\\"${"[".repeat(200)}` }))).not.toContain("nested");
  });

  test("the list commands show what the console does", async () => {
    const { lead, json, callseal } = await newTeam();
    for (const list of ["people", "api-keys", "agents", "policies", "delegations", "grants"]) {
      expect(await json(list, "list"), list).toEqual((await lead.call(list)).body);
    }
    expect((await callseal("people", "list")).stdout).toMatch(/^lead +administrator +1$/m);
  }, 60_000);
});
