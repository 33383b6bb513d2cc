import { verifyEd25519 } from "#crypto";
import { CallsealError, messageOf } from "../errors.js";
import { ifCanonical } from "./canonical.js";
import { challengeOfGrant, type Grant, peopleIn } from "./grant.js";
import type { PasskeyApproval } from "./passkey.js";
import {
  type Confirmation,
  type Receipt,
  type TrustedKeys,
  verifyApproval,
  verifyConfirmation,
  verifyReceipt,
} from "./receipt.js";
import { eventHash, TRACE_VERSION, type Trace, type TraceEvent, tracePayload } from "./trace-format.js";

export interface TraceSummary {
  thread: string;
  /** Nothing after this time is in the trace. */
  exportedAt: string;
  events: number;
  receipts: number;
  /** Different passkey assertions. One on a grant counts once. */
  passkeyApprovals: number;
  /** How many of the thread's grants were signed, and how many revoked. */
  grants: { signed: number; revoked: number };
  /** The log had lost records, or retention had removed some. They may have been this thread's. */
  logHasGaps: boolean;
}

function failure(problem: string): CallsealError {
  return new CallsealError("verification_failed", problem);
}

function checkSignature(trace: Trace, serviceKey: string): void {
  if (trace?.callseal?.version !== TRACE_VERSION) {
    throw failure(`The trace has no ${TRACE_VERSION} signature, so it can be read but not verified.`);
  }
  const payload = ifCanonical(() => tracePayload(trace));
  if (!payload || !verifyEd25519(serviceKey, payload, trace.callseal.signature)) {
    throw failure(
      "The trusted service key did not sign this trace: it is another service's, or a field outside events was edited.",
    );
  }
}

/** Names the first place where the events part from their signed hashes. */
function checkEvents({ events, callseal: { eventHashes: signed } }: Trace): void {
  if (!Array.isArray(events)) throw failure("The list of events was dropped.");
  const found = events.map((event) => ifCanonical(() => eventHash(event)) ?? "");
  const at = (found.length > signed.length ? found : signed).findIndex(
    (_, index) => found[index] !== signed[index],
  );
  if (at === -1) return;
  const stillThere = found.includes(signed[at] as string, at);
  const belongsLater = signed.includes(found[at] as string, at);
  let change = "edited";
  if (stillThere && belongsLater) change = "moved";
  else if (stillThere || at === signed.length) change = "added";
  else if (belongsLater || at === found.length) change = "dropped";
  throw failure(`events[${at}] was ${change}.`);
}

/** Checks what the agent and people signed, which the service's key alone cannot forge. */
async function checkProofs(
  { events, sessionId }: Trace,
  keys: TrustedKeys,
): Promise<Pick<TraceSummary, "receipts" | "passkeyApprovals">> {
  const [spent, assertions] = [new Set<string>(), new Set<string>()];
  let receipts = 0;

  async function check({ kind, data }: TraceEvent): Promise<PasskeyApproval[]> {
    if (kind === "approval_decision" && data.approved && data.confirmation && !data.approval) {
      const confirmation = data.confirmation as Confirmation;
      const { challenge, agentKey } = data as { challenge: string; agentKey: string };
      if (verifyConfirmation(confirmation, { challenge, agentKey, user: confirmation.user })) return [];
      throw failure("Its confirmation is wrong.");
    }
    if (kind === "approval_decision" && data.approved) {
      const approval = data.approval as PasskeyApproval;
      await verifyApproval(approval, data.challenge as string, keys.passkeys);
      return [approval];
    }
    if (kind !== "authorized_action") return [];
    const receipt = data.receipt as Receipt;
    await verifyReceipt(receipt, keys);
    const { intent, grant, challenge } = receipt;
    if (intent.thread !== sessionId || challenge !== data.intentId)
      throw failure("Its receipt is for another call.");
    const permission = grant ? `${challengeOfGrant(grant.document)} ${grant.use}` : challenge;
    if (spent.has(permission)) throw failure("Its approval had been used already.");
    spent.add(permission);
    receipts++;
    return receipt.approvals;
  }

  for (const [index, event] of events.entries()) {
    const approvals = await check(event).catch((error: unknown) => {
      throw failure(`events[${index}]: ${messageOf(error)}`);
    });
    for (const { assertion } of approvals) assertions.add(assertion.response.signature);
  }
  return { receipts, passkeyApprovals: assertions.size };
}

/** Each grant's signing must rest on assertions, checked above, of the very terms that it tells. */
function checkGrants({ events, sessionId }: Trace, logHasGaps: boolean): TraceSummary["grants"] {
  const approvals = new Map<unknown, PasskeyApproval[]>();
  for (const { kind, data } of events) {
    if (kind !== "approval_decision" || !data.approved || !data.approval) continue;
    approvals.set(data.challenge, [
      ...(approvals.get(data.challenge) ?? []),
      data.approval as PasskeyApproval,
    ]);
  }
  const grants = { signed: 0, revoked: 0 };
  for (const [index, { kind, data }] of events.entries()) {
    if (kind !== "post_action" || data.record !== "administered") continue;
    if (data.action === "grant.revoke") grants.revoked++;
    if (data.action !== "grant.sign") continue;
    const grant = data.details as Grant;
    if (grant?.thread !== sessionId) throw failure(`events[${index}]: Its grant is for another thread.`);
    const signers = new Set(peopleIn(approvals.get(challengeOfGrant(grant)) ?? []));
    // Retention may have removed an assertion. Each receipt under the grant has its own copy.
    if (!logHasGaps && signers.size < Math.max(1, grant.quorum))
      throw failure(`events[${index}]: Too few people signed its grant.`);
    grants.signed++;
  }
  return grants;
}

/** Checks a parsed trace offline, against `keys` alone. Throws a `CallsealError` that names the first bad place. */
export async function verifyTrace(document: unknown, keys: TrustedKeys): Promise<TraceSummary> {
  const trace = document as Trace;
  checkSignature(trace, keys.service);
  checkEvents(trace);
  const { events, sessionId } = trace;
  const logHasGaps = events[0]?.data.logHasGaps === true;
  return {
    thread: sessionId,
    exportedAt: String(events.at(-1)?.timestamp),
    events: events.length,
    ...(await checkProofs(trace, keys)),
    grants: checkGrants(trace, logHasGaps),
    logHasGaps,
  };
}
