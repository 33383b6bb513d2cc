import type { Decision } from "../decide/decision.js";
import type { CompiledPolicy } from "../load/load.js";
import { isInexact, type LoggedCall } from "../logged-call.js";

export interface Replayed extends Decision {
  /** False when the policy reads an argument that the log did not keep. */
  exact: boolean;
  /** The facts that its rules or limits read and no log holds. The verdict is then the one without its rules. */
  lacks?: string;
}

/** A limit needs some user to count by. */
const ANYBODY = { id: "anybody" };

/** Judges a recorded call again. */
export function replayCall(policy: CompiledPolicy, tool: string, call: LoggedCall): Replayed {
  const rule = policy.rule(tool, undefined, call.kind);
  if (!rule) return { ...policy.decide(tool, call.args, undefined, call.kind), exact: true };
  const exact = !rule.argumentNames.some((name) => isInexact(call, name));
  let readsNow = false;
  const decided = rule.decide(call.args, {
    get now(): Date {
      readsNow = true;
      return new Date();
    },
  });
  const missing = [
    rule.readsUser && "the user",
    rule.readsSeen && "earlier results",
    readsNow && "the rules' clock",
  ];
  const lacks = missing.filter(Boolean).join(" and ");
  if (!lacks) return { ...decided, exact };
  const before = rule.decide(call.args, { user: ANYBODY, skipsRules: true });
  // No rule can lift a denial. A limit's may only mean that it counts by more than the user's id.
  const isSettled = before.verdict === "deny" && (!rule.limited || before.reason === "condition_failed");
  return isSettled ? { ...before, exact } : { ...before, exact, lacks };
}
