// Whose passkeys or confirmation stand behind a claim, if anyone's must.
import type { Log } from "../../audit/journal.js";
import type { GrantOffer } from "../../policy/index.js";
import type { SqlTask } from "../../store/sql.js";
import { hasQuorum } from "../../verify/grant.js";
import type { PasskeyApproval } from "../../verify/passkey.js";
import type { Confirmation } from "../../verify/receipt.js";
import { denial } from "../ledger/delegated.js";
import type { Claiming, Denial } from "../shapes.js";
import { type GrantUse, nextUse, revokeGrant, stillStanding } from "./grants.js";
import { markRejected, type StoredRequest } from "./request-rows.js";

export interface Consent {
  approvals: PasskeyApproval[];
  confirmation?: Confirmation;
  grant?: GrantUse;
}

export function refuseDestructive(offer: GrantOffer | undefined): Denial | undefined {
  if (offer?.risk !== "destructive") return undefined;
  return denial("service_denied", "A destructive call takes no grant.");
}

/** The claim states the policy as it is now, which may be tighter than when people were asked. */
export function* consentOfRequest(
  request: StoredRequest,
  claiming: Claiming,
  log: Log,
): SqlTask<Consent | Denial> {
  const { id, approvals, confirmation, grant, intent } = request;
  const standing = yield* stillStanding(approvals);
  // A passkey meets the need for a confirmation. A confirmation counts towards no quorum.
  const isConfirmed = !claiming.needsConfirmation || confirmation !== undefined || standing.length > 0;
  if (isConfirmed && hasQuorum(standing, claiming) && (!grant || claiming.grant)) {
    return { approvals, confirmation, grant: grant && { id, use: 1, document: grant, approvals } };
  }
  yield* grant ? revokeGrant(id, "policy", log) : markRejected(id);
  log({ kind: "rejected", agent: intent.agent, thread: intent.thread, request: id, by: "policy" });
  return denial(
    "verification_failed",
    confirmation
      ? "This call was confirmed, but now needs a person's passkey. It did not run. Make the call again."
      : "This call's signatures no longer suffice: the policy or the approvers have changed. It did not run. Make the call again.",
  );
}

export function* consentWithoutRequest(claiming: Claiming, at: number): SqlTask<Consent | Denial> {
  if (claiming.needsConfirmation) return denial("verification_failed", "Nobody has confirmed this call.");
  if (claiming.quorum === 0) return { approvals: [] };
  if (!claiming.grant) return denial("verification_failed", "Too few people have signed this call.");
  const grant = yield* nextUse(claiming.intent, claiming, at);
  return grant ? { approvals: grant.approvals, grant } : denial("no_grant", "No grant covers this call.");
}
