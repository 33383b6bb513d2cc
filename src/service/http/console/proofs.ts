// A proof is a fresh passkey assertion over one action and its fields. It works once, on any replica.
import { randomBytes } from "node:crypto";
import { z } from "zod";
import { verifyEd25519 } from "#crypto";
import type { Log } from "../../../audit/journal.js";
import { CallsealError, messageOf } from "../../../errors.js";
import type { Signer } from "../../../store/key-file.js";
import { first, run, type SqlTask } from "../../../store/sql.js";
import type { JsonObject } from "../../../verify/canonical.js";
import { type PasskeyApproval, verifyPasskeyApproval } from "../../../verify/passkey.js";
import { activePasskeys, type PersonsPasskey } from "../../team/passkeys.js";
import type { PageSite } from "../site.js";
import { assertionBody } from "../webauthn-bodies.js";
import { PROOF_SPENT, proofChallenge } from "./shared.js";

const NONCE_LIFETIME_MS = 5 * 60_000;

export const proofBody = z.object({
  nonce: z.string().regex(/^\d{1,15}\.[\w-]{22}\.[\w-]{86}$/),
  assertion: assertionBody,
});

export interface CheckedProof {
  action: string;
  fields: JsonObject;
  nonce: string;
  approval: PasskeyApproval;
}

function noncePayload(stem: string): Uint8Array {
  return Buffer.from(`callseal.console.nonce.v1\n${stem}`);
}

/** Signed instead of stored, so that someone who is not signed in cannot make the service write. */
export function newNonce(signer: Signer): string {
  const stem = `${Date.now() + NONCE_LIFETIME_MS}.${randomBytes(16).toString("base64url")}`;
  return `${stem}.${signer.sign(noncePayload(stem))}`;
}

export function* activePasskey(id: string): SqlTask<PersonsPasskey> {
  const passkey = (yield* activePasskeys()).find((candidate) => candidate.id === id);
  if (passkey) return passkey;
  throw new CallsealError("verification_failed", "This passkey is not enrolled here, or was removed.");
}

function challengeFor(...parts: Parameters<typeof proofChallenge>): string {
  try {
    return proofChallenge(...parts);
  } catch (cause) {
    throw new CallsealError("invalid_request", `The fields cannot be signed: ${messageOf(cause)}.`, {
      cause,
    });
  }
}

export async function checkProof(
  { core, origin }: PageSite,
  action: string,
  fields: JsonObject,
  { nonce, assertion }: z.infer<typeof proofBody>,
): Promise<CheckedProof> {
  const [expiry, random, signature = ""] = nonce.split(".");
  const passkey = await core.database.read(activePasskey(assertion.id));
  const approval = { person: passkey.person, origin, assertion };
  const genuine =
    verifyEd25519(core.signer.publicKey, noncePayload(`${expiry}.${random}`), signature) &&
    (await verifyPasskeyApproval(approval, challengeFor(action, fields, nonce), passkey));
  if (genuine) return { action, fields, nonce, approval };
  throw new CallsealError("verification_failed", "The passkey did not sign this action on this page.");
}

/** Uses a proof up, in the same commit as the change that it allows, and puts its assertion in the log. */
export function* spendProof(proof: CheckedProof, log: Log): SqlTask {
  const { action, nonce, approval } = proof;
  const [now, expiresAt] = [Date.now(), Number.parseInt(nonce, 10)];
  yield* activePasskey(approval.assertion.id);
  // Kept for a second lifetime, in case another replica's clock is behind.
  yield* run`delete from spent_proofs where expires_at < ${now - NONCE_LIFETIME_MS}`;
  const unused = yield* first`insert into spent_proofs (nonce, expires_at) values (${nonce}, ${expiresAt})
    on conflict (nonce) do nothing returning nonce`;
  if (!unused) throw new CallsealError("verification_failed", PROOF_SPENT);
  if (expiresAt <= now)
    throw new CallsealError("verification_failed", "This signature came too late. Try again.");
  log({ kind: "administered", action: "console.sign", subject: action, by: approval.person, details: proof });
}
