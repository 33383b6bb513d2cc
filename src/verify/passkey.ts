import type { AuthenticationResponseJSON } from "@simplewebauthn/server";
import { fromBase64url } from "#crypto";

/** A person's signature, with what it takes to check it again offline. */
export interface PasskeyApproval {
  person: string;
  /** The groups that they were in when they signed. The service vouches for these, by signing the receipt. */
  groups?: string[];
  /** The page that the passkey was used on. Its host name is the WebAuthn relying party. */
  origin: string;
  assertion: AuthenticationResponseJSON;
}

export interface Passkey {
  id: string;
  person: string;
  /** COSE, as base64url. */
  publicKey: string;
}

/** Whether `passkey` signed `challenge`, on the stated origin, with its owner verified. */
export async function verifyPasskeyApproval(
  approval: PasskeyApproval,
  challenge: string,
  passkey: Passkey,
): Promise<boolean> {
  const { verifyAuthenticationResponse } = await import("@simplewebauthn/server");
  try {
    if (approval.assertion.id !== passkey.id || approval.person !== passkey.person) return false;
    const { verified } = await verifyAuthenticationResponse({
      response: approval.assertion,
      expectedChallenge: challenge,
      expectedOrigin: approval.origin,
      expectedRPID: new URL(approval.origin).hostname,
      requireUserVerification: true,
      // Synced passkeys never count, so replay is stopped by the single-use challenge instead.
      credential: { id: passkey.id, publicKey: fromBase64url(passkey.publicKey), counter: 0 },
    });
    return verified;
  } catch {
    return false;
  }
}
