// Who may approve: invitations, and the passkeys enrolled through them.
import { randomBytes } from "node:crypto";
import type {
  PublicKeyCredentialCreationOptionsJSON,
  RegistrationResponseJSON,
} from "@simplewebauthn/server";
import { fromBase64url, sha256 } from "#crypto";
import type { Log } from "../../audit/journal.js";
import { CallsealError } from "../../errors.js";
import { first, run, type SqlTask } from "../../store/sql.js";
import type { Passkey } from "../../verify/passkey.js";
import type { Backing, Core } from "../core.js";
import { NAME, NAME_RULE, STORE_OWNER } from "./names.js";
import { activePasskeys, addPasskey, allPasskeys, type Role, verifyRegistration } from "./passkeys.js";
import type { Invited } from "./rows.js";

export const INVITATION_MINUTES = 15;

export interface InvitationView {
  name: string;
  expiresAt: string;
  options: PublicKeyCredentialCreationOptionsJSON;
}

interface Invitation {
  person: string;
  role: Role;
  expires_at: number;
}

/** A user's token is not a link: enrolling here would leave their lost passkey valid. */
function* openInvitation(token: string): SqlTask<Invitation> {
  const invitation = yield* first<Invitation>`
    select person, role, expires_at from invitations where token_hash = ${sha256(token)} and expires_at > ${Date.now()}
    and role <> 'user'`;
  if (!invitation) throw new CallsealError("not_found", "This link is unknown, used or expired.");
  return invitation;
}

/** The token is random and good for one enrolment, so the challenge can be derived from it. */
function enrolmentChallenge(token: string): string {
  return sha256(`callseal.enroll.v1\n${token}`);
}

/** Makes a one-time token that lets its holder enrol a passkey as `person`. */
function* createInvitation(person: string, role: Role, by: string, log: Log): SqlTask<string> {
  if (!NAME.test(person)) throw new CallsealError("invalid_option", `A person's name is ${NAME_RULE}.`);
  if (/^group\s*:/i.test(person.normalize("NFKC")))
    throw new CallsealError(
      "invalid_option",
      'A person\'s name cannot start with "group:", which names a group.',
    );
  const token = randomBytes(24).toString("hex");
  yield* run`insert into invitations (token_hash, person, role, invited_by, expires_at)
    values (${sha256(token)}, ${person}, ${role}, ${by}, ${Date.now() + INVITATION_MINUTES * 60_000})`;
  log({ kind: "administered", action: "person.invite", subject: person, by, details: { role } });
  return token;
}

/** A link that adds a passkey, or for a user, the token that lets `/register/start` replace theirs. */
export function* invite(
  { name, role, url }: { name: string; role: Role; url: string },
  by: string,
  log: Log,
): SqlTask<Invited> {
  const holder = yield* first<{ role: Role }>`select role from people where name = ${name}`;
  if (role === "user" && holder?.role !== "user") {
    throw new CallsealError("not_found", "No user that an app registered has this name.");
  }
  if (role !== "user" && holder?.role === "user") {
    throw new CallsealError("conflict", 'This name belongs to an app\'s user, whose role is always "user".');
  }
  const token = yield* createInvitation(name, role, by, log);
  return role === "user" ? { invitation: token } : { link: `${url}/enroll/${token}` };
}

export class People {
  readonly #backing: Backing;

  constructor(backing: Backing) {
    this.#backing = backing;
  }

  passkeys(): Promise<Passkey[]> {
    return this.#backing.database.read(allPasskeys());
  }

  invite(person: string, role: Role = "approver"): Promise<string> {
    return this.#backing.journal.commit((log) => createInvitation(person, role, STORE_OWNER, log));
  }

  async invitationState(token: string): Promise<"open" | "used" | "expired"> {
    const row = await this.#backing.database.read(
      first<{ expires_at: number }>`select expires_at from invitations where token_hash = ${sha256(token)}`,
    );
    if (!row) return "used";
    return row.expires_at > Date.now() ? "open" : "expired";
  }

  async invitation(token: string, origin: string): Promise<InvitationView> {
    const { person, expires_at } = await this.#backing.database.read(openInvitation(token));
    const { generateRegistrationOptions } = await import("@simplewebauthn/server");
    const options = await generateRegistrationOptions({
      rpName: "callseal",
      rpID: new URL(origin).hostname,
      userName: person,
      userDisplayName: person,
      challenge: fromBase64url(enrolmentChallenge(token)),
      authenticatorSelection: { residentKey: "required", userVerification: "required" },
    });
    return { name: person, expiresAt: new Date(expires_at).toISOString(), options };
  }

  async enroll(token: string, response: RegistrationResponseJSON, origin: string): Promise<Passkey> {
    await this.#backing.database.read(openInvitation(token));
    const credential = await verifyRegistration(response, enrolmentChallenge(token), origin);
    return this.#backing.journal.commit(function* (log) {
      const { person, role } = yield* openInvitation(token);
      const passkey = { ...credential, person };
      yield* addPasskey(passkey, role, log);
      yield* run`delete from invitations where token_hash = ${sha256(token)}`;
      return passkey;
    });
  }
}

/** An invitation's token, while no administrator has a passkey. */
export async function inviteFirstAdministrator(core: Core, name: string): Promise<string | undefined> {
  const passkeys = await core.database.read(activePasskeys());
  if (passkeys.some(({ role }) => role === "administrator")) return undefined;
  const token = await core.people.invite(name, "administrator");
  // A link from an earlier start must not outlive the one that gets used.
  await core.journal.commit(
    () => run`delete from invitations where role = 'administrator' and token_hash <> (
      select token_hash from invitations where role = 'administrator' order by expires_at desc, token_hash limit 1)`,
  );
  return token;
}
