// Approve and claim: nothing here lets a call through on the graph's word, only on the service's.
import { randomBytes } from "node:crypto";
import { fromBase64url } from "#crypto";
import type {
  Authority,
  CallStatus,
  Claiming,
  Denial,
  Raced,
  RecordedRequest,
  SignedIntent,
} from "../../service/authority.js";
import { challengeOf, INTENT_VERSION, type Intent } from "../../verify/intent.js";
import type { Call } from "../call.js";
import { snapshot } from "../check/arguments.js";
import { leaseFor, type Permit } from "../claim/ledger.js";
import { grantable } from "../decide/grantable.js";
import type { Judged } from "../decide/judge.js";
import { Refusal } from "../refusal.js";
import { hasSideEffect } from "../run/execute.js";

/** The call needs a person who has not yet answered. */
export interface AwaitPerson {
  request: Pick<RecordedRequest, "id" | "intent" | "why">;
  isNew: boolean;
}

function sign(authority: Authority, intent: Intent, { decision }: Judged): SignedIntent {
  const signature = authority.signer.sign(fromBase64url(challengeOf(intent)));
  return { intent, signature, charges: decision.charges ?? [], recipients: decision.paths ?? [] };
}

function newIntent(authority: Authority, call: Call, judged: Judged, standing: CallStatus): Intent {
  return {
    version: INTENT_VERSION,
    agent: authority.agentId,
    thread: call.thread,
    task: call.task,
    tool: call.tool,
    args: judged.signed.json,
    policy: call.rule.hash,
    nonce: standing.nonce,
    expiresAt: standing.expiresAt,
  };
}

function unlessDenied(reply: Denial | Raced): "again" {
  if (reply.status === "denied") throw new Refusal(reply.code, reply.message);
  return "again";
}

async function claim(
  authority: Authority,
  call: Call,
  signed: SignedIntent,
  terms: Partial<Pick<Claiming, "answers" | "quorum" | "approvers" | "grant">> = {},
): Promise<Permit | Denial | Raced> {
  call.signal?.throwIfAborted();
  const reply = await authority.verify({
    ...signed,
    lease: leaseFor(call),
    answers: 0,
    quorum: 0,
    ...terms,
    inputHash: call.input.hash,
    sideEffect: hasSideEffect(call),
  });
  return reply.status === "claimed" ? { attempt: 1, challenge: reply.receipt.challenge } : reply;
}

function permitOf(reply: Permit | Denial | Raced): Permit | "again" {
  return "status" in reply ? unlessDenied(reply) : reply;
}

async function followRequest(
  authority: Authority,
  call: Call,
  judged: Judged,
  request: RecordedRequest,
  terms: Pick<Claiming, "quorum" | "approvers" | "grant">,
): Promise<Permit | AwaitPerson | "again"> {
  if (request.status === "rejected") {
    throw new Refusal(
      "rejected",
      "This call was rejected, and did not run. Do not repeat it unless asked to.",
    );
  }
  if (request.status === "expired") {
    throw new Refusal("approval_expired", "The time to approve and run this call is over. It did not run.");
  }
  if (snapshot(request.intent.args, Number.POSITIVE_INFINITY).hash !== judged.signed.hash) {
    await authority.reject(request.id, "changed arguments");
    throw new Refusal("arguments_changed", "The arguments changed after a person was asked. It did not run.");
  }
  const answers = call.pause?.takeAnswers(request.answers);
  if (answers?.rejected) {
    await authority.reject(request.id, "resume value");
    return "again";
  }
  if (request.status === "pending") return { request, isNew: false };
  const signed = sign(authority, request.intent, judged);
  return permitOf(await claim(authority, call, signed, { ...terms, answers: answers?.count ?? 0 }));
}

/** Gets the signatures that an unclaimed call needs, and claims it. Undefined means that it needs none. */
export async function approve(
  authority: Authority,
  call: Call,
  judged: Judged,
  standing: CallStatus,
): Promise<Permit | AwaitPerson | "again" | undefined> {
  const { verdict, reason, message, charges } = judged.decision;
  if (standing.denial) return unlessDenied(standing.denial);
  if (verdict === "deny") {
    if (standing.request) await authority.reject(standing.request.id, "policy");
    throw new Refusal(reason, message);
  }
  const terms = { ...call.rule.signers, grant: grantable(call, judged, standing) };
  // Comes before the verdict, so that a looser policy cannot undo a question that was already asked.
  if (standing.request) return followRequest(authority, call, judged, standing.request, terms);
  if (verdict === "allow" && !charges?.length) return undefined;

  const signed = sign(authority, newIntent(authority, call, judged, standing), judged);
  if (verdict !== "passkey" && !standing.needsPerson) return permitOf(await claim(authority, call, signed));
  if (terms.grant && standing.hasGrant) {
    const reply = await claim(authority, call, signed, terms);
    if (!("code" in reply && reply.code === "no_grant")) return permitOf(reply);
  }
  const id = randomBytes(16).toString("hex");
  const why =
    verdict === "passkey" ? message : "The agent's delegation says that a person must sign each call.";
  const reply = await authority.ask({
    ...signed,
    ...terms,
    id,
    why,
    origins: judged.origins,
    inputHash: call.input.hash,
  });
  if (reply.status !== "asked") return unlessDenied(reply);
  return { request: { id, intent: signed.intent, why }, isNew: true };
}
