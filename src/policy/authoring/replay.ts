import type { Decision } from "../decide/decision.js";
import type { CompiledPolicy } from "../load/load.js";
import { isInexact, type LoggedCall } from "../logged-call.js";

/** Judges a recorded call again. It is not `exact` when the rule reads something that the log did not keep. */
export function replayCall(
  policy: CompiledPolicy,
  tool: string,
  call: LoggedCall,
): Decision & { exact: boolean } {
  const names = policy.rule(tool, undefined, call.kind)?.argumentNames ?? [];
  const exact = !names.some((name) => isInexact(call, name));
  return { ...policy.decide(tool, call.args, undefined, call.kind), exact };
}
