// A delegation's `tools`: rules in the policy's own language, judged by the policy's own engine.
import { type Decision, denial } from "../../policy/decide/decision.js";
import { limitKey } from "../../policy/decide/limits.js";
import { globLookup, isGlob } from "../../policy/load/globs.js";
import { parseToolPolicy } from "../../policy/load/parse.js";
import { Problem } from "../../policy/load/problem.js";
import { compileRule, type Rule } from "../../policy/rule.js";
import { compileExpression } from "../../policy/rules/cel.js";
import type { Limit, Tests } from "../../policy/types.js";
import { argumentValues, isRecord } from "../../verify/arguments.js";
import { HIDDEN_VALUE } from "../../verify/intent.js";

const MAX_COMPILED = 1000;
const SCOPE = { base: "/", home: "/", policyFile: undefined };

/** What a delegation lets one tool do. */
export interface ToolTerms {
  /** Conditions by argument, as in a policy. */
  allow?: Record<string, Tests>;
  /** CEL over `args`, `user.id` and `now`. */
  rules?: { require: string; message?: string }[];
  limits?: Limit[];
  /** More arguments that `allowedRecipients` binds. */
  destinations?: string[];
  /** The arguments whose total `maxAmountPerAction` caps. An empty list says that the tool moves no money. */
  amounts?: string[];
}

export interface CompiledTerms extends Pick<ToolTerms, "destinations" | "amounts"> {
  judge(args: unknown, user: string | undefined): Decision;
}

type Lookup = (tool: string) => CompiledTerms | undefined;

const hasMask = (value: unknown): boolean => (JSON.stringify(value) ?? "").search(HIDDEN_VALUE) >= 0;

/** A masked key on the way may stand for the name that was looked for. */
function readsMask(args: unknown, steps: readonly string[]): boolean {
  const valuesAt = (depth: number): unknown[] =>
    depth === 0 ? [args] : argumentValues(args, steps.slice(0, depth).join(".")).flat();
  const keys = steps.flatMap((_, depth) => valuesAt(depth).filter(isRecord).flatMap(Object.keys));
  return hasMask(keys) || hasMask(valuesAt(steps.length));
}

/** The arguments whose values decide, each as its steps. Throws for what the service cannot know. */
function valuesRead({ allow = {}, rules = [], limits = [] }: ToolTerms, entry: string): string[][] {
  const expressions = [
    ...rules.map(({ require }, index) =>
      compileExpression(
        require,
        ["args", "user", "now"],
        ["tools", entry, "rules", index, "require"],
        "bool",
      ),
    ),
    ...limits.flatMap(({ by }, index) => (by ? limitKey(by, ["tools", entry, "limits", index, "by"]) : [])),
  ];
  const read = expressions.flatMap(({ values }) => values);
  const attribute = read.find(([variable, field = "id"]) => variable === "user" && field !== "id");
  if (attribute)
    throw new Problem(
      ["tools", entry],
      `only user.id is signed, so a delegation cannot read ${attribute.join(".")}.`,
    );
  return [
    ...Object.keys(allow).map((name) => name.split(".")),
    ...read.filter(([variable]) => variable === "args").map((path) => path.slice(1)),
  ];
}

function compileEntry(
  entry: string,
  terms: ToolTerms,
): Rule & Pick<CompiledTerms, "destinations" | "amounts"> {
  const { amounts, ...shared } = terms;
  const tool = parseToolPolicy({ ...shared, risk: "write" }, entry);
  if (Object.values(tool.allow ?? {}).some((condition) => typeof condition === "function"))
    throw new Problem(
      ["tools", entry, "allow"],
      "a function cannot be signed. Write it in CEL, under rules.",
    );
  const read = valuesRead(terms, entry);
  const rule = compileRule(tool, entry, SCOPE).closure;
  return {
    ...rule,
    hash: rule.hash + JSON.stringify(amounts),
    amounts,
    destinations: terms.destinations,
    decide(args, facts) {
      // A mask is not the value that the tool gets, so it would pass `not` and `!=` whatever it hides.
      const hidden = hasMask(args) ? read.find((steps) => readsMask(args, steps)) : undefined;
      if (!hidden) return rule.decide(args, facts);
      const name = hidden.join(".") || "args";
      return denial("condition_failed", `"${name}" holds a secret, which the service cannot see or judge.`);
    },
  };
}

function compile(tools: Readonly<Record<string, ToolTerms>>): Lookup {
  const entries = Object.entries(tools).map(([entry, terms]) => [entry, compileEntry(entry, terms)] as const);
  const exact = new Map(entries);
  const byGlob = globLookup(entries.filter(([entry]) => isGlob(entry)));
  return (tool) => {
    const rule = exact.get(tool) ?? byGlob(tool);
    return rule && { ...rule, judge: (args, id) => rule.decide(args, { user: id ? { id } : undefined }) };
  };
}

const compiled = new Map<string, Lookup>();

/** Finds a tool's terms as a policy does: its own entry, or else the narrowest glob. Throws a `Problem`. */
export function termsLookup(tools: Readonly<Record<string, ToolTerms>>): Lookup {
  const key = JSON.stringify(tools, (_key, value) => (typeof value === "function" ? "function" : value));
  if (compiled.size > MAX_COMPILED) compiled.clear();
  const lookup = compiled.get(key) ?? compile(tools);
  compiled.set(key, lookup);
  return lookup;
}
