// Signing in, and what every member can do: manage their own passkeys.
import { z } from "zod";
import { CallsealError } from "../../../errors.js";
import { cancelInvitation, invite, invitePasskey, listInvitations } from "../../team/invitations.js";
import { NAME, NAME_RULE } from "../../team/names.js";
import { listPeople, removePasskey } from "../../team/roster.js";
import { jsonBody } from "../json-body.js";
import { isShared } from "../site.js";
import { change, type Endpoint, guarded, listing } from "./endpoint.js";
import { checkProof, newNonce, proofBody } from "./proofs.js";
import { endSession, memberOf, startSession } from "./sessions.js";
import type { Member } from "./shared.js";

export const nameField = z.string().refine((name) => NAME.test(name), `It must be ${NAME_RULE}.`);
export const idField = z.string().regex(/^[\w.@:-]{1,1400}$/, "It must be letters, digits and . _ @ : -");
export const roleField = z.enum(["approver", "administrator", "auditor"]);
const signInBody = z.strictObject({ proof: proofBody });

function mayManage(member: Member, name: string): boolean {
  return member.role === "administrator" || member.name === name;
}

function maySee(member: Member, name: string): boolean {
  return member.role === "auditor" || mayManage(member, name);
}

function notTheirs(): CallsealError {
  return new CallsealError("forbidden", "Only an administrator may do this for another person.");
}

export const MEMBER_ENDPOINTS: Endpoint[] = [
  {
    path: "session",
    summary: "Who is signed in",
    access: "anyone",
    answer: async (context, site) => ({
      member: await site.core.database.read(memberOf(context, site)),
      shared: isShared(site),
    }),
  },
  {
    path: "nonce",
    summary: "A nonce for one passkey proof",
    access: "anyone",
    answer: async (_context, { core, isOwners }) => (isOwners ? {} : { nonce: newNonce(core.signer) }),
  },
  {
    path: "sign-in",
    summary: "Start a session with a passkey",
    access: "anyone",
    body: signInBody,
    async answer(context, site): Promise<object> {
      const { proof } = await jsonBody(context, signInBody);
      await startSession(context, site, await checkProof(site, "sign-in", {}, proof));
      return {};
    },
  },
  guarded(
    { path: "sign-out", summary: "End the session", access: "member", body: z.object({}) },
    (site, member, context) => endSession(context, site, member).then(() => ({})),
  ),
  listing(
    {
      path: "people",
      summary: "People and their passkeys; an approver sees only their own",
      access: "member",
    },
    function* (member) {
      return (yield* listPeople()).filter(({ name }) => maySee(member, name));
    },
  ),
  change(
    {
      path: "people/invite",
      summary: "Make a one-time link that enrols a new person, or a token that replaces a user's passkey",
      access: "administrator",
      fields: z.strictObject({ name: nameField, role: z.enum([...roleField.options, "user"]) }),
      // A link becomes a passkey, so a stolen session must not be able to make one.
      signed: true,
    },
    ({ name, role }, member, log, { url }) => invite({ name, role, url }, member, log),
  ),
  change(
    {
      path: "passkeys/add",
      summary: "Make a one-time link that adds or replaces a passkey; an approver's is for themselves",
      access: "member",
      fields: z.strictObject({ name: nameField, replaces: idField.optional() }),
      signed: true,
    },
    function* (fields, member, log, { url }) {
      if (!mayManage(member, fields.name)) throw notTheirs();
      return { link: `${url}/enroll/${yield* invitePasskey(fields, member, log)}` };
    },
  ),
  listing(
    {
      path: "invitations",
      summary: "The open invitations; an approver sees only their own",
      access: "member",
    },
    function* (member) {
      return (yield* listInvitations()).filter(({ name }) => maySee(member, name));
    },
  ),
  change(
    {
      path: "invitations/cancel",
      summary: "Cancel an open invitation",
      access: "member",
      fields: z.strictObject({ id: idField }),
      signed: false,
    },
    function* ({ id }, member, log) {
      const invitation = (yield* listInvitations()).find((open) => open.id === id);
      if (invitation && !mayManage(member, invitation.name)) throw notTheirs();
      yield* cancelInvitation(id, member.name, log);
    },
  ),
  change(
    {
      path: "passkeys/remove",
      summary: "Remove a passkey, with its sessions and the links that it made",
      access: "member",
      fields: z.strictObject({ name: nameField, id: idField }),
      signed: true,
    },
    function* ({ name, id }, member, log) {
      if (!mayManage(member, name)) throw notTheirs();
      return yield* removePasskey(name, id, member.name, log);
    },
  ),
];
