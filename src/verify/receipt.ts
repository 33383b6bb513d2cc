import { fromBase64url, verifyEd25519 } from "#crypto";
import { CallsealError } from "../errors.js";
import { canonicalJson, ifCanonical } from "./canonical.js";
import { challengeOfGrant, covers, type Grant, hasQuorum } from "./grant.js";
import { challengeOf, hasKnownVersion, type Intent } from "./intent.js";
import { type Passkey, type PasskeyApproval, verifyPasskeyApproval } from "./passkey.js";

export const RECEIPT_VERSION = "callseal.receipt.v1";

/** `seen[kind][key]`, by the SHA-256 of its JSON. */
export interface RecordRead {
  kind: string;
  key: string;
  hash: string;
}

/** The application's word that a call's own user said yes. The agent's key signs it: no person's key does. */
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

/** The service's signed statement that one call was authorized, and by whom. */
export interface Receipt {
  version: typeof RECEIPT_VERSION;
  intent: Intent;
  challenge: string;
  agentKey: string;
  agentSignature: string;
  /** Empty when no passkey signed. */
  approvals: PasskeyApproval[];
  /** The call's user confirmed it, on the application's word. */
  confirmation?: Confirmation;
  /** When present, `approvals` are signatures on this grant, and the call was its `use`th. */
  grant?: { document: Grant; use: number };
  /** The remembered results that its rules read. */
  records?: RecordRead[];
  verifiedAt: string;
  signature: string;
}

/** A key that the service had before a move. It counts only for receipts up to `until`. */
export interface FormerKey {
  key: string;
  until: string;
}

/** The public keys that the checker trusts. They never come from the thing being checked. */
export interface TrustedKeys {
  service: string;
  formerKeys?: readonly FormerKey[];
  passkeys: readonly Passkey[];
}

/** The bytes that the service signs. The challenge stands for the intent. */
export function receiptPayload(receipt: Omit<Receipt, "signature" | "intent">): Uint8Array {
  const {
    version,
    challenge,
    agentKey,
    agentSignature,
    approvals,
    confirmation,
    grant,
    records,
    verifiedAt,
  } = receipt;
  return new TextEncoder().encode(
    canonicalJson({
      version,
      challenge,
      agentKey,
      agentSignature,
      approvals,
      confirmation,
      grant,
      records,
      verifiedAt,
    }),
  );
}

function demand(holds: boolean, problem: string): asserts holds {
  if (!holds) throw new CallsealError("verification_failed", `The receipt does not verify: ${problem}.`);
}

/** Checks a receipt offline, down to each passkey assertion. Throws a `CallsealError` that says what is wrong. */
export async function verifyReceipt(receipt: Receipt, keys: TrustedKeys): Promise<void> {
  demand(
    receipt?.version === RECEIPT_VERSION &&
      hasKnownVersion(Object(receipt.intent)) &&
      ifCanonical(() => canonicalJson(receipt)) !== undefined,
    "its format is unknown",
  );
  demand(challengeOf(receipt.intent) === receipt.challenge, "its call is not the one that was signed");
  const former = keys.formerKeys?.find(({ until }) => Date.parse(receipt.verifiedAt) <= Date.parse(until));
  demand(
    [keys.service, ...(former ? [former.key] : [])].some((key) =>
      verifyEd25519(key, receiptPayload(receipt), receipt.signature),
    ),
    "the trusted service key did not sign it",
  );
  demand(
    verifyEd25519(receipt.agentKey, fromBase64url(receipt.challenge), receipt.agentSignature),
    "the agent's signature is wrong",
  );
  demand(Date.parse(receipt.verifiedAt) < Date.parse(receipt.intent.expiresAt), "it was issued after expiry");
  await verifyApprovals(receipt, keys.passkeys);
}

/** Checks its confirmation, and that people signed the call or a grant that covers it. */
export async function verifyApprovals(receipt: Receipt, passkeys: readonly Passkey[]): Promise<void> {
  const { grant, approvals, confirmation, intent } = receipt;
  if (confirmation)
    demand(verifyConfirmation(confirmation, { ...receipt, user: intent.user }), "its confirmation is wrong");
  if (grant) {
    demand(
      covers(grant.document, intent, Date.parse(receipt.verifiedAt)),
      "its grant does not cover the call",
    );
    demand(grant.use >= 1 && grant.use <= grant.document.calls, "its grant was used up");
    demand(approvals.length > 0 && hasQuorum(approvals, grant.document), "too few people signed its grant");
  }
  const challenge = grant ? challengeOfGrant(grant.document) : receipt.challenge;
  for (const approval of approvals) await verifyApproval(approval, challenge, passkeys);
}

export async function verifyApproval(
  approval: PasskeyApproval,
  challenge: string,
  passkeys: readonly Passkey[],
): Promise<void> {
  const passkey = passkeys.find(({ id }) => id === approval.assertion.id);
  demand(passkey !== undefined, "it names a passkey that is not trusted");
  demand(await verifyPasskeyApproval(approval, challenge, passkey), "a passkey assertion is wrong");
}
