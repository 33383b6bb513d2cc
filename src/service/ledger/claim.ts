// The one transaction that turns a signed call into a claim and a receipt.
import { sha256 } from "#crypto";
import type { Log } from "../../audit/journal.js";
import type { Signer } from "../../store/key-file.js";
import type { SqlTask } from "../../store/sql.js";
import { canonicalJson } from "../../verify/canonical.js";
import { RECEIPT_VERSION, receiptPayload } from "../../verify/receipt.js";
import { type Consent, consentOfRequest, consentWithoutRequest } from "../approvals/consent.js";
import { saveUse, useByCall } from "../approvals/grants.js";
import { markUsed } from "../approvals/request-rows.js";
import { shareArgs } from "../approvals/shared-args.js";
import type { Claimed, Claiming, Denial, Raced } from "../shapes.js";
import { findAgent, type RegisteredAgent } from "../team/agents.js";
import { type History, historiesOf } from "./call-status.js";
import { type Agent, admitCall, denial } from "./delegated.js";
import { countEffect, insertClaims, type NewClaim } from "./ledger.js";
import { saveUsage } from "./limits.js";
import { changeSeen, seenScope, seenVersion } from "./seen.js";

/** Longer than any client retries, and shorter than retention keeps a grant. */
const RETRY_MS = 3_600_000;

export const RACED: Raced = { status: "raced" };

/** A call whose nonce and agent signature have been checked. */
export interface Verified {
  agent: Agent;
  claiming: Claiming;
  key: string;
  challenge: string;
  signer: Signer;
}

function issue(
  { agent, claiming, challenge, signer }: Verified,
  { approvals, confirmation, grant }: Consent,
  at: number,
): Claimed {
  const unsigned = {
    version: RECEIPT_VERSION,
    challenge,
    agentKey: agent.publicKey,
    agentSignature: claiming.signature,
    approvals,
    ...(confirmation && { confirmation }),
    ...(grant && { grant: { document: grant.document, use: grant.use } }),
    ...(claiming.records?.length && { records: claiming.records }),
    verifiedAt: new Date(at).toISOString(),
  } as const;
  return { status: "claimed", receipt: { ...unsigned, signature: signer.sign(receiptPayload(unsigned)) } };
}

/** What a group of claims shares, so that each statement is sent once for all of them. */
interface Group {
  log: Log;
  agents: Map<string, RegisteredAgent | undefined>;
  won: Map<string, NewClaim>;
}

export function* claimCalls(calls: readonly Verified[], log: Log): SqlTask<(Claimed | Denial | Raced)[]> {
  const group: Group = { log, agents: new Map(), won: new Map() };
  const histories = yield* historiesOf(calls.map(({ key }) => key));
  const replies: (Claimed | Denial | Raced)[] = [];
  const withEffects = new Set<string>();
  for (const call of calls) {
    const { agent, key } = call;
    if (agent.delegated && !group.agents.has(agent.id))
      group.agents.set(agent.id, yield* findAgent(agent.id));
    const reply = group.won.has(key) ? RACED : yield* claimCall(call, histories.get(key) ?? {}, group);
    if (reply.status === "claimed" && call.claiming.sideEffect) withEffects.add(agent.id);
    replies.push(reply);
  }
  yield* insertClaims([...group.won.values()]);
  for (const agent of withEffects) yield* countEffect(agent);
  return replies;
}

function* claimCall(
  call: Verified,
  { claim: earlier, request }: History,
  { log, agents, won }: Group,
): SqlTask<Claimed | Denial | Raced> {
  const { agent, claiming, key, challenge } = call;
  const { intent, lease, answers, inputHash } = claiming;
  if (earlier) {
    // The winner asks again when the reply was lost, and gets the same receipt.
    const isRetry =
      earlier.holder === lease.holder && earlier.challenge === challenge && earlier.state === "running";
    if (!isRetry || Date.now() > earlier.claimedAt + RETRY_MS) return RACED;
    const grant = yield* useByCall(key);
    return issue(
      call,
      { approvals: (grant ?? request)?.approvals ?? [], confirmation: request?.confirmation, grant },
      earlier.claimedAt,
    );
  }
  const claimedAt = Date.now();
  if (!(claimedAt < Date.parse(intent.expiresAt))) {
    return denial("approval_expired", "The approval expired before it was used.");
  }
  // Once a person has been asked, only their signature on that very intent lets the call run.
  if (request && (request.status !== "approved" || request.challenge !== challenge)) return RACED;
  // Its rules read records that have changed since.
  const { seen } = claiming;
  const scope = seen && seenScope(agent.id, { thread: intent.thread, user: seen.user });
  if (scope && seen.version !== undefined && seen.version !== (yield* seenVersion(scope))) return RACED;
  const consent = yield* request
    ? consentOfRequest(request, claiming, log)
    : consentWithoutRequest(claiming, claimedAt);
  if ("status" in consent) return consent;
  const { approvals, grant } = consent;
  const usage = yield* admitCall(agent, agents.get(agent.id), claiming, approvals.length > 0 && !grant);
  if ("status" in usage) return usage;

  yield* saveUsage(usage);
  if (scope && seen.changes) yield* changeSeen(scope, seen.changes);
  if (request) yield* markUsed(request.id);
  const argsHash = sha256(canonicalJson(intent.args));
  const parsed = argsHash === inputHash ? undefined : { inputHash, args: intent.args };
  // With neither, the receipt is the only copy.
  const shared = request || parsed ? yield* shareArgs(challenge, intent.args) : undefined;
  const signedBy = approvals.length > 0 ? "passkey" : consent.confirmation ? "confirm" : "agent";
  won.set(key, {
    key,
    user: intent.user,
    argsHash,
    parsed,
    shared: parsed && shared,
    challenge,
    answers,
    signedBy,
    claimedAt,
    lease,
    grant,
  });
  if (grant) yield* saveUse(grant);
  const claimed = issue(call, consent, claimedAt);
  log({
    kind: "authorized",
    agent: agent.id,
    thread: intent.thread,
    receipt: { ...claimed.receipt, intent },
    deadline: claimedAt + lease.ms,
    shared,
  });
  return claimed;
}
