import type { RegistrationResponseJSON } from "@simplewebauthn/server";
import type { Log } from "../../audit/journal.js";
import { CallsealError, messageOf } from "../../errors.js";
import { all, first, run, type SqlTask } from "../../store/sql.js";
import type { Passkey } from "../../verify/passkey.js";
import type { MemberRole } from "./rows.js";

/** EdDSA, ES256 and RS256, which are what SimpleWebAuthn offers. Left alone, it would accept even SHA-1. */
const OFFERED_ALGORITHMS = [-8, -7, -257];

/** A `user` was registered with an API key. They sign only the challenges that are started in their own name. */
export type Role = MemberRole | "user";

export interface PersonsPasskey extends Passkey {
  role: MemberRole;
}

/** Removed ones too: what they signed before still has to verify. */
export function allPasskeys(): SqlTask<Passkey[]> {
  return all<Passkey>`select id, person, public_key as "publicKey" from passkeys order by created_at`;
}

export function activePasskeys(): SqlTask<PersonsPasskey[]> {
  return all<PersonsPasskey>`select id, person, public_key as "publicKey", role
    from passkeys join people on people.name = passkeys.person where removed_at is null and role <> 'user'
    order by created_at, id`;
}

/** `role` is for a new person. One who exists keeps theirs. */
export function* addPasskey(passkey: Passkey, role: Role, log: Log): SqlTask {
  const { id, person, publicKey } = passkey;
  yield* run`insert into people (name, role) values (${person}, ${role}) on conflict (name) do nothing`;
  const holder = yield* first<{ role: Role }>`select role from people where name = ${person}`;
  // Otherwise an API key could register a name first, and its passkey would gain the rights of the invitation.
  if ((holder?.role === "user") !== (role === "user")) {
    throw new CallsealError("conflict", "This name belongs to someone with another kind of account.");
  }
  if (yield* first`select id from passkeys where public_key = ${publicKey} and removed_at is null`)
    throw new CallsealError("conflict", "This passkey is already enrolled.");
  const added = yield* first`insert into passkeys (id, person, public_key, created_at)
    values (${id}, ${person}, ${publicKey}, ${Date.now()}) on conflict (id) do nothing returning id`;
  if (!added) throw new CallsealError("conflict", "This passkey is already enrolled.");
  log({ kind: "enrolled", passkey });
}

/**
 * No attestation is asked for or trusted. Given one, SimpleWebAuthn would fetch a revocation list
 * from whatever address its certificate names.
 */
async function withoutAttestation(credential: RegistrationResponseJSON): Promise<RegistrationResponseJSON> {
  const { isoBase64URL, isoCBOR } = await import("@simplewebauthn/server/helpers");
  const given = isoBase64URL.toBuffer(credential.response.attestationObject);
  const fields = isoCBOR.decodeFirst<Map<string, Parameters<typeof isoCBOR.encode>[0]>>(given);
  const bare = isoCBOR.encode(fields.set("fmt", "none").set("attStmt", new Map()));
  const attestationObject = isoBase64URL.fromBuffer(bare);
  return { ...credential, response: { ...credential.response, attestationObject } };
}

export async function verifyRegistration(
  response: RegistrationResponseJSON,
  challenge: string,
  origin: string,
): Promise<Omit<Passkey, "person">> {
  const { verifyRegistrationResponse } = await import("@simplewebauthn/server");
  try {
    const { registrationInfo } = await verifyRegistrationResponse({
      response: await withoutAttestation(response),
      expectedChallenge: challenge,
      expectedOrigin: origin,
      expectedRPID: new URL(origin).hostname,
      requireUserVerification: true,
      supportedAlgorithmIDs: OFFERED_ALGORITHMS,
    });
    if (registrationInfo?.credential.id !== response.id) throw new Error("its id is not its credential's");
    const { id, publicKey } = registrationInfo.credential;
    return { id, publicKey: Buffer.from(publicKey).toString("base64url") };
  } catch (cause) {
    throw new CallsealError("verification_failed", `The passkey was not accepted: ${messageOf(cause)}`, {
      cause,
    });
  }
}
