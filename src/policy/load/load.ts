import { dirname, resolve } from "node:path";
import { nearest } from "../../suggest.js";
import { type Decision, denial } from "../decide/decision.js";
import { compileJudge } from "../decide/judge.js";
import { compileRule, type Rule, type RulesByKind, type Scope } from "../rule.js";
import type { Facts } from "../rules/facts.js";
import { compileRemember } from "../rules/remember.js";
import { compileRules } from "../rules/rules.js";
import type { Policy, ToolKind, ToolPolicy } from "../types.js";
import { checkContradictions } from "./contradictions.js";
import { readPolicyFile } from "./file.js";
import { globLookup, isGlob } from "./globs.js";
import { parsePolicy, parseToolPolicy } from "./parse.js";
import { Problem, reportingProblems } from "./problem.js";

export interface CompiledPolicy {
  readonly budget: Policy["budget"];
  /** The names of its entries, without globs, and the kinds of `seen` that it remembers. */
  readonly entries: ReadonlySet<string>;
  readonly kinds: readonly string[];
  /**
   * `attached` is a policy given with withPolicy. An exact entry wins over it, and it wins over a glob.
   * Throws invalid_policy if it is bad. Undefined means that the tool has no policy.
   * With no entry under `tool`, the policy is read as if the tool's name were `alias`.
   */
  rule(tool: string, attached?: ToolPolicy, kind?: ToolKind, alias?: string): Rule | undefined;
  /** Never throws for bad arguments. With no `kind`, the tool is taken to get the isolation that it needs. */
  decide(tool: string, args: unknown, attached?: ToolPolicy, kind?: ToolKind, facts?: Facts): Decision;
}

export const NO_POLICY = denial(
  "no_policy",
  "This tool has no policy, so it cannot be called. Use another tool.",
);

/** A rule about a kind that nothing remembers could never pass. */
function checkKinds(
  rules: readonly (readonly [entry: string, RulesByKind])[],
  kinds: readonly string[],
): void {
  for (const [entry, { closure }] of rules) {
    const unknown = closure.kindsRead.find((kind) => !kinds.includes(kind));
    if (unknown === undefined) continue;
    const near = nearest(unknown, kinds);
    const advice = near
      ? `Did you mean seen.${near}?`
      : `Add remember: { ${unknown}: KEY } to the tool that returns it.`;
    throw new Problem(
      ["tools", entry, "rules"],
      `no tool in this policy remembers seen.${unknown}. ${advice}`,
    );
  }
}

function compilePolicy(input: unknown, home: string, policyFile?: string, narrows = false): CompiledPolicy {
  const { tools = {}, budget, ...top } = parsePolicy(input);
  const base = policyFile ? dirname(policyFile) : process.cwd();
  const scope: Scope = { ...top, base, home: resolve(home), policyFile };
  const rules = Object.entries(tools).map(
    ([entry, tool]) => [entry, compileRule(tool, entry, scope)] as const,
  );
  const kinds = [...new Set(rules.flatMap(([, { closure }]) => closure.remember.map(({ kind }) => kind)))];
  if (!narrows) checkKinds(rules, kinds);
  const exact = new Map(rules.filter(([entry]) => !isGlob(entry)));
  const judges = new Map([...exact].map(([entry, { module }]) => [entry, module.decide]));
  const globs = rules.filter(([entry]) => isGlob(entry));
  const lookupAs = (kind: ToolKind): ReturnType<typeof globLookup> =>
    globLookup(globs.map(([glob, byKind]) => [glob, byKind[kind]]));
  const byGlob = { closure: lookupAs("closure"), module: lookupAs("module"), command: lookupAs("command") };
  // By name as well: tools that share one policy object do not share its counters.
  const attachedRules = new WeakMap<ToolPolicy, Map<string, RulesByKind>>();

  function attachedRule(tool: string, attached: ToolPolicy): RulesByKind {
    const byName = attachedRules.get(attached) ?? new Map<string, RulesByKind>();
    const compiled =
      byName.get(tool) ?? reportingProblems(() => compileRule(parseToolPolicy(attached, tool), tool, scope));
    attachedRules.set(attached, byName.set(tool, compiled));
    return compiled;
  }

  function rule(
    tool: string,
    attached?: ToolPolicy,
    kind: ToolKind = "closure",
    alias?: string,
  ): Rule | undefined {
    if (alias !== undefined && !exact.has(tool)) return rule(alias, attached, kind);
    const found = exact.get(tool) ?? (attached && attachedRule(tool, attached));
    return found ? found[kind] : byGlob[kind](tool);
  }

  return {
    budget: structuredClone(budget),
    entries: new Set(exact.keys()),
    kinds,
    rule,
    decide(tool, args, attached, kind = "module", facts) {
      const judge = (kind === "module" && judges.get(tool)) || rule(tool, attached, kind)?.decide;
      return judge ? judge(args, facts) : NO_POLICY;
    },
  };
}

/**
 * Compiles a policy object, or a YAML or JSON file, and runs its examples. Throws invalid_policy.
 * An object that `narrows` another policy may read what that one remembers.
 */
export function loadPolicy(
  source: Policy | string,
  { home, narrows }: { home: string; narrows?: boolean },
): CompiledPolicy {
  if (typeof source !== "string")
    return reportingProblems(() => compilePolicy(source, home, undefined, narrows));
  const file = resolve(source);
  const { content, locate } = readPolicyFile(file);
  return reportingProblems(() => compilePolicy(content, home, file), locate);
}

/** Throws invalid_policy for the mistakes that show without the rest of the policy. */
export function validateToolPolicy(toolPolicy: ToolPolicy, toolName: string): void {
  reportingProblems(() => {
    const tool = parseToolPolicy(toolPolicy, toolName);
    checkContradictions(tool, ["tools", toolName]);
    compileJudge(tool, toolName, compileRules(tool, ["tools", toolName]), undefined, false);
    compileRemember(tool, ["tools", toolName]);
  });
}
