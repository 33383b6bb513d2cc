// The application's word that a call's own user said yes. The agent's key signs it: no person's key does.
import { verifyEd25519 } from "#crypto";
import { canonicalJson } from "./canonical.js";

export interface Confirmation {
  /** Left out when the call has no user. */
  user?: string;
  signature: string;
}

/** The bytes that the agent signs. They can never be taken for a call's challenge, which is 32 bytes long. */
export function confirmationPayload(challenge: string, user: string | undefined): Uint8Array {
  return new TextEncoder().encode(canonicalJson({ version: "callseal.confirmation.v1", challenge, user }));
}

/** Whether it is `user`'s, on the call with this challenge. */
export function verifyConfirmation(
  confirmation: Confirmation,
  { challenge, user, agentKey }: { challenge: string; user: string | undefined; agentKey: string },
): boolean {
  return (
    confirmation.user === user &&
    verifyEd25519(agentKey, confirmationPayload(challenge, user), confirmation.signature)
  );
}
