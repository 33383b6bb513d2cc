import type { CompiledPolicy } from "../load/load.js";
import type { Rule } from "../rule.js";
import type { ToolPolicy } from "../types.js";

/** Nothing is known of such a tool, so it gets the isolation and the ledger of the most dangerous kind. */
const UNLISTED: ToolPolicy = { risk: "destructive" };

/** For observe mode: a tool with no policy gets a rule that says so, and so reaches the gate. */
export function withUnlistedTools(policy: CompiledPolicy): CompiledPolicy {
  const standIns = new WeakMap<Rule, Rule>();
  return {
    ...policy,
    rule(tool, attached, kind, alias): Rule | undefined {
      const own = policy.rule(tool, attached, kind, alias);
      const strict = own ? undefined : policy.rule(tool, UNLISTED, kind);
      if (!strict) return own;
      if (!standIns.has(strict))
        standIns.set(strict, { ...strict, decide: (args) => policy.decide(alias ?? tool, args) });
      return standIns.get(strict);
    },
  };
}
