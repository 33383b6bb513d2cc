// Who may approve: invitations, and the passkeys enrolled through them.
import { randomBytes } from "node:crypto";
import type {
  PublicKeyCredentialCreationOptionsJSON,
  RegistrationResponseJSON,
} from "@simplewebauthn/server";
import { fromBase64url, sha256 } from "#crypto";
import { CallsealError, messageOf } from "../errors.js";
import { all, first, run, type Work } from "../store/sql.js";
import type { Passkey } from "../verify/passkey.js";
import type { Backing } from "./core.js";

export const INVITATION_MINUTES = 15;

export interface InvitationView {
  name: string;
  expiresAt: string;
  options: PublicKeyCredentialCreationOptionsJSON;
}

export function allPasskeys(): Work<Passkey[]> {
  return all<Passkey>`select id, person, public_key as "publicKey" from passkeys order by created_at`;
}

function* openInvitation(token: string): Work<{ person: string; expires_at: number }> {
  const invitation = yield* first<{ person: string; expires_at: number }>`
    select person, expires_at from invitations where token_hash = ${sha256(token)} and expires_at > ${Date.now()}`;
  if (!invitation) throw new CallsealError("not_found", "This link is unknown, used or expired.");
  return invitation;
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

  /** Makes a one-time token that lets its holder enrol a passkey as `person`. */
  async invite(person: string): Promise<string> {
    if (!/^\P{C}{1,100}$/u.test(person)) {
      throw new CallsealError("invalid_option", "A person's name is 1 to 100 visible characters.");
    }
    const token = randomBytes(24).toString("hex");
    const expiresAt = Date.now() + INVITATION_MINUTES * 60_000;
    await this.#backing.journal.commit(
      () => run`insert into invitations (token_hash, person, expires_at)
        values (${sha256(token)}, ${person}, ${expiresAt})`,
    );
    return token;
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
      const { person } = yield* openInvitation(token);
      const added = yield* first`insert into passkeys (id, person, public_key, created_at)
        values (${credential.id}, ${person}, ${credential.publicKey}, ${Date.now()})
        on conflict (id) do nothing returning id`;
      if (!added) throw new CallsealError("conflict", "This passkey is already enrolled.");
      yield* run`delete from invitations where token_hash = ${sha256(token)}`;
      const passkey = { ...credential, person };
      log({ kind: "enrolled", passkey });
      return passkey;
    });
  }
}

async function verifyRegistration(
  response: RegistrationResponseJSON,
  challenge: string,
  origin: string,
): Promise<Omit<Passkey, "person">> {
  const { verifyRegistrationResponse } = await import("@simplewebauthn/server");
  try {
    const { registrationInfo } = await verifyRegistrationResponse({
      response,
      expectedChallenge: challenge,
      expectedOrigin: origin,
      expectedRPID: new URL(origin).hostname,
      requireUserVerification: true,
    });
    if (!registrationInfo) throw new Error("its attestation is wrong");
    const { id, publicKey } = registrationInfo.credential;
    return { id, publicKey: Buffer.from(publicKey).toString("base64url") };
  } catch (cause) {
    throw new CallsealError("verification_failed", `The passkey was not accepted: ${messageOf(cause)}`, {
      cause,
    });
  }
}
