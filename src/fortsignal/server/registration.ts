// An API key can add a new user. It cannot add an approver, or replace anyone's passkey by itself.
import type { AuthenticationResponseJSON, RegistrationResponseJSON } from "@simplewebauthn/server";
import type { z } from "zod";
import { fromBase64url, sha256 } from "#crypto";
import { CallsealError } from "../../errors.js";
import type { Site } from "../../service/http/site.js";
import { foldedName } from "../../service/team/names.js";
import { addPasskey, verifyRegistration } from "../../service/team/passkeys.js";
import { all, first, run, type SqlTask } from "../../store/sql.js";
import type { registerStartBody } from "./bodies.js";
import {
  approvalBy,
  ceremonyOrigins,
  clientDataOf,
  passkeysOf,
  relyingParty,
  requestOptions,
} from "./ceremonies.js";
import { CHALLENGE_SECONDS, issueChallenge, takeChallenge } from "./challenges.js";

type StartBody = z.infer<typeof registerStartBody>;
type Reply = { status: 200 | 403 | 409; body: object };

const EXISTS: Reply = { status: 409, body: { error: "credential_exists" } };
const ATTACHMENT = { passwords: "platform", authenticator: "cross-platform" } as const;

/** Whether the user exists, even with no passkey left. Throws for a name that reads as an approver's. */
function* isKnownUser(name: string): SqlTask<boolean> {
  const staff = yield* all<{ name: string }>`select name from people where role <> 'user'
    union select person from invitations where role <> 'user' and expires_at > ${Date.now()}`;
  if (staff.some((person) => foldedName(person.name) === foldedName(name))) {
    throw new CallsealError("forbidden", "This name belongs to an approver or an administrator.");
  }
  return (yield* first`select name from people where name = ${name}`) !== undefined;
}

async function useAssertion(
  site: Site,
  userId: string,
  assertion: AuthenticationResponseJSON,
): Promise<string> {
  const { challenge } = clientDataOf(assertion);
  const intent = await site.core.journal.commit(() => takeChallenge(challenge, "rotate"));
  const issuedForUser = typeof intent !== "string" && intent.userId === userId;
  if (issuedForUser && (await approvalBy(site, userId, assertion))) return userId;
  throw new CallsealError(
    "verification_failed",
    "The user's passkey did not sign a live request to replace it.",
  );
}

function* useInvitation(userId: string, token: string): SqlTask<string> {
  const used = yield* first`delete from invitations where token_hash = ${sha256(token)}
    and person = ${userId} and role = 'user' and expires_at > ${Date.now()} returning person`;
  if (used) return "invitation";
  throw new CallsealError("forbidden", "The invitation is unknown, used, expired or someone else's.");
}

/** On whose word the passkey is replaced, if the request has anyone's. */
function consentIn(site: Site, { userId, assertion, invitation }: StartBody): Promise<string> | undefined {
  if (assertion) return useAssertion(site, userId, assertion);
  return invitation ? site.core.journal.commit(() => useInvitation(userId, invitation)) : undefined;
}

async function creationOptions(
  site: Site,
  { userId, saveMode }: StartBody,
  consent: { by: string; replaces?: string[] },
): Promise<Reply> {
  const { challenge } = await issueChallenge(site, "register", { userId, ...consent });
  const { generateRegistrationOptions } = await import("@simplewebauthn/server");
  const options = await generateRegistrationOptions({
    rpName: "callseal",
    rpID: new URL(site.origin).hostname,
    userName: userId,
    userDisplayName: userId,
    challenge: fromBase64url(challenge),
    timeout: CHALLENGE_SECONDS * 1000,
    authenticatorSelection: {
      residentKey: "preferred",
      userVerification: "required",
      authenticatorAttachment: saveMode && ATTACHMENT[saveMode],
    },
  });
  return { status: 200, body: { ...options, rp: { ...options.rp, id: relyingParty(site) } } };
}

export async function startRegistration(site: Site, start: StartBody, apiKey: string): Promise<Reply> {
  const { database } = site.core;
  const { userId } = start;
  if (!(await database.read(isKnownUser(userId)))) return creationOptions(site, start, { by: apiKey });
  if (!start.rotate) return EXISTS;
  const passkeys = await database.read(passkeysOf(userId));
  const by = await consentIn(site, start);
  if (!by) {
    const { challenge, intent } = await issueChallenge(site, "rotate", { userId });
    const options = { ...requestOptions(site, challenge, passkeys), intent };
    const message = "Send this again with an assertion of these options, or an administrator's invitation.";
    return { status: 403, body: { error: "rotation_needs_consent", message, options } };
  }
  return creationOptions(site, start, { replaces: passkeys.map(({ id }) => id), by });
}

export async function completeRegistration(site: Site, response: RegistrationResponseJSON): Promise<Reply> {
  const { journal } = site.core;
  const { challenge, origin } = clientDataOf(response);
  const intent = await journal.commit(() => takeChallenge(challenge, "register"));
  if (typeof intent === "string") return { status: 403, body: { error: intent } };
  if (!ceremonyOrigins(site).includes(origin)) {
    throw new CallsealError(
      "verification_failed",
      "The passkey was made on a page that is not in appOrigins.",
    );
  }
  const credential = await verifyRegistration(response, challenge, origin);
  const { userId, replaces, by } = intent;
  return journal.commit(function* (log): SqlTask<Reply> {
    // Since the start, someone may have taken the name, or changed the passkeys that the consent was for.
    const current = (yield* isKnownUser(userId))
      ? (yield* passkeysOf(userId)).map(({ id }) => id)
      : undefined;
    if (current?.join() !== replaces?.join()) return EXISTS;
    yield* run`update passkeys set removed_at = ${Date.now()} where person = ${userId} and removed_at is null`;
    yield* addPasskey({ ...credential, person: userId }, "user", log);
    const action = replaces ? "passkey.replace" : "user.register";
    log({ kind: "administered", action, subject: userId, by, details: { replaces } });
    return { status: 200, body: { status: "registered", userId } };
  });
}
