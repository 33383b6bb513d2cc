import { CallsealError } from "../errors.js";
import type { CompiledPolicy, Rule, ToolPolicy } from "../policy/index.js";
import { withoutOptionalMark } from "../verify/arguments.js";
import { attachedPolicy } from "./with-policy.js";
import { workOf } from "./work-tool.js";

const NEITHER_PATH_NOR_URL = "\0";
const checked = new WeakMap<Rule, ToolPolicy>();

/** A rule that confines an argument refuses a senseless value before it looks at any condition. */
function confines(rule: Rule, name: string): boolean {
  if (!rule.argumentNames.includes(name)) return false;
  const probe = name
    .split(".")
    .reduceRight<unknown>((value, key) => ({ [key]: value }), NEITHER_PATH_NOR_URL);
  const { verdict, reason } = rule.decide(probe);
  return verdict === "deny" && reason !== "condition_failed";
}

/** An exact entry replaces an attached policy whole, so it has to repeat what that one confined. */
function checkConfinementKept(tool: string, rule: Rule, attached: ToolPolicy): void {
  for (const field of ["paths", "urls"] as const) {
    if (attached[field]?.every((name) => confines(rule, withoutOptionalMark(name))) ?? true) continue;
    throw new CallsealError(
      "invalid_policy",
      `The entry for "${tool}" replaces the tool's own policy, and drops its ${field}. ` +
        `Add ${field}: ${JSON.stringify(attached[field])} to the entry.`,
    );
  }
  checked.set(rule, attached);
}

/** The rule that governs `tool`, if any. Throws invalid_policy when the seal's and the tool's own do not fit. */
export function ruleFor(policy: CompiledPolicy, tool: { name: string }): Rule | undefined {
  const attached = attachedPolicy(tool);
  const rule = policy.rule(tool.name, attached, workOf(tool)?.kind ?? "closure");
  if (rule && attached && checked.get(rule) !== attached) checkConfinementKept(tool.name, rule, attached);
  return rule;
}
