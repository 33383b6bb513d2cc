// Which rule governs a tool. With none, its calls never enter the pipeline.
import { isAbsolute } from "node:path";
import { CallsealError } from "../../errors.js";
import { denial } from "../../policy/decide/decision.js";
import { contains } from "../../policy/decide/paths.js";
import type { CompiledPolicy, Rule, ToolKind, ToolPolicy } from "../../policy/index.js";
import { NO_POLICY } from "../../policy/load/load.js";
import { exceeds, type Risk } from "../../policy/types.js";
import { withoutOptionalMark } from "../../verify/arguments.js";
import { Refusal } from "../refusal.js";

/** What a tool says of itself. */
export interface ToolDescription {
  name: string;
  kind: ToolKind;
  /** From `withPolicy`. */
  attached?: ToolPolicy;
  /** The most risk that any policy can allow it. */
  ceiling?: Risk;
  /** The name that the policy is asked for, unless it has an entry under `name`. */
  alias?: string;
}

const checked = new WeakMap<Rule, ToolPolicy>();

/** What an entry has to say to confine the tool as its own policy did. */
function missingConfinement(rule: Rule, attached: ToolPolicy): Partial<ToolPolicy> | undefined {
  const { paths, urls, command, workspaceRoot: own } = attached;
  const keeps = (confined: readonly string[], names: readonly string[]): boolean =>
    names.every((name) => confined.includes(withoutOptionalMark(name)));
  if (paths && !keeps(rule.pathArguments, paths)) return { paths };
  if (urls && !keeps(rule.urlArguments, urls)) return { urls };
  if (command && rule.commandArgument !== command) return { command };
  // An entry with no root of its own gets the top-level one, which may hold far more.
  const root = rule.workspaceRoot;
  const widened = own && root && isAbsolute(own) && contains(root, own) && !contains(own, root);
  return widened ? { workspaceRoot: own } : undefined;
}

/** An exact entry replaces an attached policy whole, so it has to repeat what that one confined. */
function checkConfinementKept(tool: string, rule: Rule, attached: ToolPolicy): void {
  const [missing] = Object.entries(missingConfinement(rule, attached) ?? {});
  if (missing) {
    const [field, value] = missing;
    throw new CallsealError(
      "invalid_policy",
      `The entry for "${tool}" replaces the tool's own policy, and drops its ${field}. ` +
        `Add ${field}: ${JSON.stringify(value)} to the entry.`,
    );
  }
  checked.set(rule, attached);
}

/** The rule that governs a tool, if any. Throws invalid_policy when the seal's and the tool's own do not fit. */
export function ruleFor(policy: CompiledPolicy, tool: ToolDescription): Rule | undefined {
  const { name, kind, attached, ceiling } = tool;
  const rule = policy.rule(name, attached, kind, tool.alias);
  if (rule && attached && checked.get(rule) !== attached) checkConfinementKept(name, rule, attached);
  if (!rule || !exceeds(rule.risk, ceiling)) return rule;
  const refusal = denial(
    "risk_ceiling",
    `This tool's risk, ${rule.risk}, is above its server's maxRisk, ${ceiling}.`,
  );
  return { ...rule, standingDenial: refusal, decide: () => refusal };
}

/** The same, but throws a `Refusal` when there is no such tool or no rule. */
export function admit(policy: CompiledPolicy, tool: ToolDescription | undefined): Rule {
  if (!tool)
    throw new Refusal("unknown_tool", "There is no tool of that name. Use one that you were offered.");
  const rule = ruleFor(policy, tool);
  if (rule) return rule;
  throw new Refusal(NO_POLICY.reason, NO_POLICY.message);
}
