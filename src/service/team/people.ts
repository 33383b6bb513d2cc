// Who may approve: the passkeys that are enrolled through invitations.
import type { RegistrationResponseJSON } from "@simplewebauthn/server";
import { fromBase64url, sha256 } from "#crypto";
import { CallsealError } from "../../errors.js";
import { first, run, type SqlTask } from "../../store/sql.js";
import type { Passkey } from "../../verify/passkey.js";
import type { Backing, Core } from "../core.js";
import {
  cancelInvitations,
  type Invitation,
  invitationState,
  invitePasskey,
  invitePerson,
  namesake,
  openInvitations,
  requireFreeName,
} from "./invitations.js";
import { foldedName, STORE_OWNER } from "./names.js";
import { activePasskeys, addPasskey, allPasskeys, type Role, verifyRegistration } from "./passkeys.js";
import { removePasskey } from "./roster.js";
import type { InvitationView, MemberRole } from "./rows.js";

/** Chromium refuses a longer `excludeCredentials`. */
const MAX_EXCLUDED = 64;

/** A user's token is not a link: enrolling here would leave their lost passkey valid. */
function* openInvitation(token: string): SqlTask<Invitation & { role: MemberRole }> {
  const invitation = (yield* openInvitations()).find(({ tokenHash }) => tokenHash === sha256(token));
  if (invitation && invitation.role !== "user") return { ...invitation, role: invitation.role };
  throw new CallsealError("not_found", "This link is unknown, used, cancelled or expired.");
}

/**
 * An authenticator that holds one of these refuses to enrol, so it cannot count as two people.
 * The person's own are left out, so that they can replace a passkey on the same device.
 */
function* passkeysOfOthers(name: string): SqlTask<{ id: string }[]> {
  const others = (yield* activePasskeys()).filter(({ person }) => person !== name);
  return others.slice(-MAX_EXCLUDED).map(({ id }) => ({ id }));
}

/** The token is random and good for one enrolment, so the challenge can be derived from it. */
function enrolmentChallenge(token: string): string {
  return sha256(`callseal.enroll.v1\n${token}`);
}

export class People {
  readonly #backing: Backing;

  constructor(backing: Backing) {
    this.#backing = backing;
  }

  passkeys(): Promise<Passkey[]> {
    return this.#backing.database.read(allPasskeys());
  }

  /** For a new person. It takes the place of a link for that name which nobody has used. */
  invite(name: string, role: Role = "approver", adviceIfTaken?: string): Promise<string> {
    return this.#backing.journal.commit(function* (log) {
      if (role !== "user") {
        yield* requireFreeName(name, adviceIfTaken);
        yield* cancelInvitations((open) => foldedName(open.name) === foldedName(name), STORE_OWNER, log);
      }
      return yield* invitePerson(name, role, { name: STORE_OWNER }, log);
    });
  }

  invitePasskey(name: string): Promise<string> {
    return this.#backing.journal.commit((log) => invitePasskey({ name }, { name: STORE_OWNER }, log));
  }

  invitationState(token: string): Promise<"open" | "used" | "expired" | "cancelled"> {
    return this.#backing.database.read(invitationState(token));
  }

  async invitation(token: string, origin: string): Promise<InvitationView> {
    const { database } = this.#backing;
    const { name, role, purpose, expiresAt } = await database.read(openInvitation(token));
    const { generateRegistrationOptions } = await import("@simplewebauthn/server");
    const options = await generateRegistrationOptions({
      rpName: "callseal",
      rpID: new URL(origin).hostname,
      userName: name,
      userDisplayName: name,
      excludeCredentials: await database.read(passkeysOfOthers(name)),
      challenge: fromBase64url(enrolmentChallenge(token)),
      authenticatorSelection: { residentKey: "required", userVerification: "required" },
    });
    return { name, role, purpose, expiresAt: new Date(expiresAt).toISOString(), options };
  }

  async enroll(token: string, response: RegistrationResponseJSON, origin: string): Promise<Passkey> {
    await this.#backing.database.read(openInvitation(token));
    const credential = await verifyRegistration(response, enrolmentChallenge(token), origin);
    return this.#backing.journal.commit(function* (log) {
      const { name, role, purpose, replaces } = yield* openInvitation(token);
      if (purpose === "join") yield* requireFreeName(name, "Ask for a link under another name.");
      const passkey = { ...credential, person: name };
      yield* addPasskey(passkey, role, log);
      yield* run`delete from invitations where token_hash = ${sha256(token)}`;
      if (replaces && (yield* first`select id from passkeys where id = ${replaces} and removed_at is null`))
        yield* removePasskey(name, replaces, name, log);
      return passkey;
    });
  }
}

/** An invitation's token, while no administrator has a passkey. */
export async function inviteFirstAdministrator(core: Core, name: string): Promise<string | undefined> {
  const passkeys = await core.database.read(activePasskeys());
  if (passkeys.some(({ role }) => role === "administrator")) return undefined;
  // The name may be an approver's, whose account this link must not open.
  let free = name;
  for (let count = 2; await core.database.read(namesake(free)); count++) free = `${name} ${count}`;
  const token = await core.people.invite(free, "administrator");
  // A link from an earlier start must not outlive the one that gets used.
  await core.journal.commit(
    () => run`delete from invitations where role = 'administrator' and token_hash <> (
      select token_hash from invitations where role = 'administrator' order by expires_at desc, token_hash limit 1)`,
  );
  return token;
}
