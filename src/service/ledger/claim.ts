// The one transaction that turns a signed call into a claim and a receipt.
import { sha256 } from "#crypto";
import type { Hold, Log } from "../../audit/journal.js";
import type { Signer } from "../../store/key-file.js";
import { type SqlTask, together } from "../../store/sql.js";
import { canonicalJson } from "../../verify/canonical.js";
import { RECEIPT_VERSION, receiptPayload } from "../../verify/receipt.js";
import { type Consent, consentOfRequest, consentWithoutRequest } from "../approvals/consent.js";
import { saveUse, useByCall } from "../approvals/grants.js";
import { markUsed } from "../approvals/request-rows.js";
import { shareArgs } from "../approvals/shared-args.js";
import type { Claimed, Claiming, Denial, Raced } from "../shapes.js";
import { findAgent, type RegisteredAgent } from "../team/agents.js";
import { type History, historiesOf } from "./call-status.js";
import { type Agent, chargesOf, denial } from "./delegated.js";
import { countEffect, insertClaims, type NewClaim } from "./ledger.js";
import { Counters, type KeyedCharge, withKeys } from "./limits.js";
import { threadKey } from "./marks.js";
import { changeSeen, findScope, seenScope } from "./seen.js";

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
  /** What it will charge, unless its delegation changes first. */
  expected: KeyedCharge[];
}

export function expectedCharges(agent: Agent, claiming: Claiming): KeyedCharge[] {
  // Only a delegation that lists tools has limits.
  if (!agent.delegation?.rules.tools) return withKeys(claiming.intent, claiming.charges);
  const charges = chargesOf(agent, agent, claiming, true);
  return "status" in charges ? [] : charges;
}

const sharedCounters = (charges: readonly KeyedCharge[]): string[] =>
  charges.filter(({ perThread }) => !perThread).map(({ key }) => key);

/**
 * The thread's key covers its calls, requests, grants, `seen` and its own counters. Agents, delegations and passkeys
 * change only with no other writer active, so no call is claimed once a revocation has committed.
 */
export function keysOfClaim({ agent, claiming, expected }: Verified): string[] {
  return [threadKey(agent.id, claiming.intent.thread), ...sharedCounters(expected)];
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
  hold: Hold;
  agents: Map<string, RegisteredAgent | undefined>;
  counters: Counters;
  won: Map<string, NewClaim>;
}

type Reply = Claimed | Denial | Raced;

export function* claimCalls(calls: readonly Verified[], log: Log, hold: Hold): SqlTask<Reply[]> {
  const group: Group = { log, hold, agents: new Map(), counters: new Counters(), won: new Map() };
  const threads = new Map<string, Verified[]>();
  for (const call of calls) {
    const name = `${call.agent.id} ${call.claiming.intent.thread}`;
    if (!threads.get(name)?.push(call)) threads.set(name, [call]);
    if (call.agent.delegated) group.agents.set(call.agent.id, undefined);
  }
  function* loadAgent(id: string): SqlTask {
    group.agents.set(id, yield* findAgent(id));
  }
  const [histories] = yield* together([
    historiesOf(calls.map(({ key }) => key)),
    group.counters.load(calls.flatMap(({ expected }) => expected)),
    ...Array.from(group.agents.keys(), loadAgent),
  ]);
  const replies = new Map<Verified, Reply>();
  const withEffects = new Set<string>();
  function* claimInTurn(ofThread: readonly Verified[]): SqlTask {
    for (const call of ofThread) {
      const { agent, key } = call;
      const reply = group.won.has(key) ? RACED : yield* claimCall(call, histories.get(key) ?? {}, group);
      if (reply.status === "claimed" && call.claiming.sideEffect) withEffects.add(agent.id);
      replies.set(call, reply);
    }
  }
  yield* together(Array.from(threads.values(), claimInTurn));
  yield* group.counters.save();
  yield* insertClaims([...group.won.values()]);
  for (const agent of withEffects) yield* countEffect(agent);
  return calls.map((call) => replies.get(call) as Reply);
}

function* claimCall(
  call: Verified,
  { claim: earlier, request }: History,
  { log, hold, agents, counters, won }: Group,
): SqlTask<Reply> {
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
  const seenNow = scope ? yield* findScope(scope) : undefined;
  if (seen?.version !== undefined && seen.version !== (seenNow?.version ?? 0)) return RACED;
  const consent = yield* request
    ? consentOfRequest(request, claiming, log)
    : consentWithoutRequest(claiming, claimedAt);
  if ("status" in consent) return consent;
  const { approvals, grant } = consent;
  const charges = agent.delegated
    ? chargesOf(agent, agents.get(agent.id), claiming, approvals.length > 0 && !grant)
    : call.expected;
  if ("status" in charges) return charges;
  hold(sharedCounters(charges));
  const usage = yield* counters.after(charges);
  if ("status" in usage) return usage;

  counters.add(usage);
  if (scope && seen.changes) yield* changeSeen(scope, seenNow, seen.changes);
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
