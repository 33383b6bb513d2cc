import { expect, test } from "vitest";
import { SoftwarePasskey } from "../../dist/internals/service.js";
import { describeOnEachStore } from "../support/postgres.js";
import { openTeam, visitor } from "./team.js";

const statusOf = async (reply) => (await reply).status;

describeOnEachStore("invitations", (newStore) => {
  async function newTeam() {
    const team = await openTeam(await newStore());
    const { url } = team.service;
    const open = (link) => visitor(url).call(`../invitations/${link.split("/").at(-1)}`);
    async function enrol(link, passkey = new SoftwarePasskey()) {
      const { options } = (await open(link)).body;
      const path = `../invitations/${link.split("/").at(-1)}`;
      const { status } = await visitor(url).call(path, passkey.register(options, url));
      return { status, member: visitor(url, passkey) };
    }
    const lead = await team.signIn("lead", "administrator");
    const linkFrom = async (member, path, fields) => (await member.signed(path, fields)).body.link;
    return { ...team, lead, open, enrol, linkFrom };
  }

  test("a name that is taken or invited is refused, however it is written", async () => {
    const { lead, callseal } = await newTeam();
    expect(await statusOf(lead.signed("people/invite", { name: "Ann", role: "auditor" }))).toBe(200);
    for (const name of ["lead", "LEAD", "ｌｅａｄ", "Ann", "ann"])
      expect(await statusOf(lead.signed("people/invite", { name, role: "approver" })), name).toBe(409);
    for (const name of ["(store owner)", "Approval Page", "policy", "Abort", "application", "agent: ann"])
      expect((await lead.signed("people/invite", { name, role: "approver" })).body.error).toMatch(
        /The log uses/,
      );
    expect(await callseal("people", "invite", "Lead")).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/lead is already enrolled.*add-passkey/),
    });
    expect(await callseal("enroll", "--name=lead")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("--add"),
    });
    expect((await lead.call("invitations")).body).toMatchObject([{ name: "Ann", purpose: "join" }]);
  });

  test("a link for a new person does not open an account that has appeared since", async () => {
    const { lead, signIn, enrol, linkFrom } = await newTeam();
    const link = await linkFrom(lead, "people/invite", { name: "ann", role: "approver" });
    await signIn("ann", "administrator");
    expect(await statusOf(enrol(link))).toBe(409);
  });

  test("an open invitation is listed without its secret, and can be cancelled", async () => {
    const { core, lead, signIn, callseal, open, linkFrom } = await newTeam();
    const other = await signIn("other", "approver");
    const link = await linkFrom(lead, "people/invite", { name: "ann", role: "approver" });
    const token = link.split("/").at(-1);
    const { body: listed } = await lead.call("invitations");
    const [{ id, expiresAt }] = listed;
    expect(listed).toEqual([
      { id, expiresAt, name: "ann", role: "approver", purpose: "join", invitedBy: "lead" },
    ]);
    expect(JSON.parse((await callseal("invitations", "list", "--json")).stdout)).toEqual(listed);
    expect((await other.call("invitations")).body).toEqual([]);
    expect(await statusOf(other.call("invitations/cancel", { id }))).toBe(403);
    expect(await statusOf(lead.call("invitations/cancel", { id }))).toBe(200);
    expect([await statusOf(open(link)), await core.people.invitationState(token)]).toEqual([
      404,
      "cancelled",
    ]);
    expect((await callseal("invitations", "cancel", id)).stderr).toContain("No open invitation");
    expect(await statusOf(lead.signed("people/invite", { name: "ann", role: "approver" }))).toBe(200);
  });

  test("removing a lost passkey ends the links that it made, and keeps its replacement's", async () => {
    const { lead, signIn, open, enrol, linkFrom } = await newTeam();
    const lost = await signIn("ann", "approver");
    const finders = await linkFrom(lost, "passkeys/add", { name: "ann" });
    const replacement = await linkFrom(lead, "passkeys/add", { name: "ann" });
    const removal = await lead.signed("passkeys/remove", { name: "ann", id: lost.passkey.id });
    expect([removal.body, await statusOf(open(finders))]).toEqual([{ cancelled: ["ann"] }, 404]);
    const { member } = await enrol(replacement);
    await member.signed("sign-in", {});
    expect((await member.call("session")).body.member).toEqual({ name: "ann", role: "approver" });
  });

  test("the last administrator's passkey is replaced in one step", async () => {
    const { lead, callseal, enrol } = await newTeam();
    await lead.signed("people/remove", { name: "test administrator" });
    const made = await callseal("people", "add-passkey", "lead", `--replace=${lead.passkey.id}`, "--json");
    expect(await statusOf(lead.call("agents"))).toBe(200);
    const { member } = await enrol(JSON.parse(made.stdout).link);
    await member.signed("sign-in", {});
    expect([await statusOf(lead.call("agents")), await statusOf(member.call("agents"))]).toEqual([401, 200]);
  });

  test("one passkey cannot be two people, by its id or by its key", async () => {
    const { core, lead, open, enrol, linkFrom } = await newTeam();
    const link = await linkFrom(lead, "people/invite", { name: "ann", role: "approver" });
    const excluded = async (at) => (await open(at)).body.options.excludeCredentials.map(({ id }) => id);
    expect(await excluded(link)).toContain(lead.passkey.id);
    expect(await excluded(await linkFrom(lead, "passkeys/add", { name: "lead" }))).not.toContain(
      lead.passkey.id,
    );
    expect(await statusOf(enrol(link, lead.passkey))).toBe(409);
    lead.passkey.id = new SoftwarePasskey().id;
    expect(await statusOf(enrol(link, lead.passkey))).toBe(409);
    expect((await core.people.passkeys()).map(({ person }) => person)).not.toContain("ann");
  });
});
