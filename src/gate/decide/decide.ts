// Decide: the policy's verdict on the final arguments, raised if the conversation holds untrusted content.
import { extended } from "../../platform/extended.js";
import { type Decision, decideAwaiting, type Facts, misnamedArguments } from "../../policy/index.js";
import { asksPerson } from "../../policy/types.js";
import type { CallStatus } from "../../protocol/authority.js";
import type { Origin } from "../../service/approvals/views.js";
import type { RecordRead } from "../../verify/receipt.js";
import { requireOwner } from "../approve/owner.js";
import type { Call } from "../call.js";
import { type Snapshot, snapshot } from "../check/arguments.js";
import { loggedCall, loggedCause } from "../record/logged-args.js";
import { restoredArgs, storedHash } from "../record/stored-args.js";
import { escalate } from "./escalate.js";
import { judgeMasks } from "./masks.js";
import { seenAt } from "./seen.js";
import { CallTaint } from "./taint.js";

const MAX_CAUSES = 20;
const MAX_CAUSE_LENGTH = 500;
const AGENT_CHALLENGE_MS = 60_000;

/** A decision and the exact arguments that it is about. */
export interface Judged {
  decision: Decision;
  /** Before the policy put checked paths and URLs in place. */
  given: Snapshot;
  signed: Snapshot;
  /** What the tool will receive. Plain arguments are a copy that no other code holds. */
  args: Record<string, unknown>;
  /** Where each destination came from, once the conversation holds untrusted content. */
  origins?: Origin[];
  /** The policy's own decision, where nothing but the tool's own results raised it. */
  butForOwnResults?: Decision;
  /** Every untrusted one, however many. */
  strangers?: Origin[];
  /** The version of the thread's records that its rules were judged on, and those that they read. */
  seen?: { version: number; records: RecordRead[] };
}

export interface Decided extends Judged {
  /** What the store holds on the call, and the nonce to sign it under. */
  status: CallStatus;
  taint: CallTaint;
  /** For observe mode: is given all that the tool said, before the call is recorded. */
  onResult?(text: string): void;
}

/** Whether a tool's schema has an argument. */
export function declaredIn(rule: Call["rule"], schema: Call["schema"]): Facts["declares"] {
  return (name) => misnamedArguments({ ...rule, argumentNames: [name] }, schema()).length === 0;
}

/** The facts for a first look, which leaves `rules` out. */
function firstFacts({ rule, user, schema }: Call): Facts {
  return { user, declares: declaredIn(rule, schema), skipsRules: true };
}

export function judge(call: Call, args: Record<string, unknown>, facts = firstFacts(call)): Judged {
  const { rule, input } = call;
  const given = snapshot(args, rule.maxInputBytes, input);
  const held = given.plain ? given.json : args;
  const decision = rule.decide(held, facts);
  if (!decision.args) return { decision, given, signed: given, args: held };
  return { decision, given, signed: snapshot(decision.args, Number.POSITIVE_INFINITY), args: decision.args };
}

/**
 * A schema may fill in a new id or time on each parse. If the model's own input is unchanged,
 * the arguments that a person was shown, or that were signed, are the ones to judge and run.
 */
function preferRecorded(call: Call, judged: Judged, { claim, request }: CallStatus): Judged {
  const recorded = request ? { inputHash: request.inputHash, args: request.intent.args } : claim?.parsed;
  if (!recorded || !judged.signed.plain) return judged;
  // Version 0.1 stored the plain hash even of an input that holds a secret.
  const isSameInput = [storedHash(call, call.input), call.input.hash].includes(recorded.inputHash);
  const args = isSameInput && restoredArgs(call, recorded.args);
  return args ? judge(call, args) : judged;
}

/** All the facts. Each record that a rule reads is added to `read`. */
export function factsOf({ call, seen }: CallTaint, read = new Map<object, RecordRead>()): Facts {
  return { ...firstFacts(call), skipsRules: false, seen: seen.view(read) };
}

/** Judges `judged`'s arguments again, now with `rules`. Every attempt does, so also the one that claims the call. */
async function withRules(call: Call, judged: Judged, taint: CallTaint): Promise<Judged> {
  const [{ version }, read] = [taint.seen, new Map<object, RecordRead>()];
  const args = judged.given.plain ? judged.given.json : call.args;
  const final = await decideAwaiting((facts) => judge(call, args, facts), factsOf(taint, read));
  return { ...final, seen: call.rule.readsSeen ? { version, records: [...read.values()] } : undefined };
}

export function noteDecision(call: Call, judged: Judged): void {
  const [{ draft, rule }, { decision, signed }] = [call, judged];
  draft.note({
    argsHash: storedHash(call, signed),
    policy: rule.hash,
    verdict: decision.verdict,
    reason: decision.reason,
    causes: decision.causes
      ?.slice(0, MAX_CAUSES)
      .map((cause) => loggedCause(call, judged, cause).slice(0, MAX_CAUSE_LENGTH).toWellFormed()),
  });
}

export async function decide(call: Call): Promise<Decided> {
  const { authority, rule, draft } = call;
  const asGiven = judge(call, call.args);
  const asksAtOnce = asksPerson(asGiven.decision.verdict);
  noteDecision(call, asGiven);
  draft.note({ kept: loggedCall(call, asGiven, asGiven.decision.paths) });

  // An unsigned call makes no other request before it runs, so a shared service logs its start in this one.
  const isUnsigned = asGiven.decision.verdict === "allow" && !asGiven.decision.charges?.length;
  const lifetimeMs = asksAtOnce ? rule.approvalTimeoutMs : AGENT_CHALLENGE_MS;
  let status = await authority.challenge(call, lifetimeMs, isUnsigned ? draft.start() : undefined);
  await requireOwner(call, status);
  call.progress.request = status.claim ? undefined : status.request;
  const taint = new CallTaint(call, status.mark, await seenAt(call, status.seenAt));
  if (!status.denial) await taint.assess();
  let byPolicy = preferRecorded(call, asGiven, status);
  const hasEnded = status.claim?.state === "done" || status.claim?.state === "failed";
  if (rule.hasRules && byPolicy.decision.verdict !== "deny" && !status.denial && !hasEnded) {
    byPolicy = await withRules(call, byPolicy, taint);
    draft.note({ kept: loggedCall(call, byPolicy, byPolicy.decision.paths) });
  }
  // A claimed call was authorized on what its model had seen then.
  let judged = status.claim ? byPolicy : escalate(taint, byPolicy);
  if (call.secrets.holdsHandle(judged.args)) {
    judged = await judgeMasks(call, judged, (args) =>
      decideAwaiting((facts) => rule.decide(args, facts), factsOf(taint)),
    );
  }
  if (asksPerson(judged.decision.verdict) && !asksAtOnce) {
    const { nonce, expiresAt } = await authority.challenge(call, rule.approvalTimeoutMs);
    status = { ...status, nonce, expiresAt };
  }
  noteDecision(call, judged);
  return extended(judged, { status, taint });
}
