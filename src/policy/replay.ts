import type { Decision } from "./decision.js";
import { isInexact, type KeptCall } from "./kept.js";
import type { CompiledPolicy } from "./load.js";

/** Judges a recorded call again. It is not `exact` when the rule reads something that the log did not keep. */
export function replayCall(
  policy: CompiledPolicy,
  tool: string,
  call: KeptCall,
): Decision & { exact: boolean } {
  const names = policy.rule(tool, undefined, call.kind)?.argumentNames ?? [];
  const exact = !names.some((name) => isInexact(call, name));
  return { ...policy.decide(tool, call.args, undefined, call.kind), exact };
}
