import type { Decision } from "../../policy/index.js";
import type { Origin } from "../../service/approvals/views.js";
import type { CallStatus } from "../../service/authority.js";
import type { Call } from "../call.js";
import { type Snapshot, snapshot } from "../check/arguments.js";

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
}

export function judge({ rule, input }: Call, given: Record<string, unknown>): Judged {
  const before = snapshot(given, rule.maxInputBytes, input);
  const held = before.plain ? before.json : given;
  const decision = rule.decide(held);
  if (!decision.args) return { decision, given: before, signed: before, args: held };
  return {
    decision,
    given: before,
    signed: snapshot(decision.args, Number.POSITIVE_INFINITY),
    args: decision.args,
  };
}

/**
 * A schema may fill in a new id or time on each parse. If the model's own input is unchanged,
 * the arguments that a person was shown, or that were signed, are the ones to judge and run.
 */
export function preferRecorded(call: Call, judged: Judged, { claim, request }: CallStatus): Judged {
  const recorded = request ? { inputHash: request.inputHash, args: request.intent.args } : claim?.parsed;
  if (!recorded || !judged.signed.plain || recorded.inputHash !== call.input.hash) return judged;
  return judge(call, recorded.args);
}
