import { z } from "zod";
import { nearest } from "../../suggest.js";
import { isRecord } from "../../verify/arguments.js";
import type { Policy, ToolPolicy } from "../types.js";
import { type KeyPath, Problem } from "./problem.js";
import { policySchema, toolSchema } from "./schema.js";

type Issue = z.core.$ZodIssue;

const TYPE_NAMES: Record<string, string> = {
  array: "a list",
  boolean: "true or false",
  int: "a whole number",
  number: "a number",
  object: "an object",
  record: "an object",
  string: "text",
};

function show(value: unknown): string {
  if (Array.isArray(value)) return "a list";
  if (value instanceof RegExp) return "a RegExp";
  if (typeof value === "function") return "a function";
  if (isRecord(value)) return "an object";
  return typeof value === "string" ? JSON.stringify(value.slice(0, 80)) : String(value);
}

function advise(word: unknown, choices: readonly unknown[]): string {
  const guess = typeof word === "string" ? nearest(word, choices.map(String)) : undefined;
  const meant = choices.find((choice) => String(choice) === guess);
  return guess ? `Did you mean ${show(meant)}?` : `Use one of: ${choices.join(", ")}.`;
}

function describeUnknownKey(key: string, value: unknown, known: string[]): string {
  const nested = known.includes("oneOf") && isRecord(value) && !nearest(key, known);
  const advice = nested ? `Name a nested argument with a dot, as in "parent.${key}".` : advise(key, known);
  return `unknown key ${show(key)}. ${advice}`;
}

function describe(issue: z.core.$ZodRawIssue): string | undefined {
  const { input } = issue;
  if (issue.code === "unrecognized_keys" && issue.inst instanceof z.ZodObject) {
    const key = issue.keys[0] as string;
    return describeUnknownKey(key, issue.input?.[key], Object.keys(issue.inst.shape));
  }
  if (issue.code === "invalid_value") {
    return `${input === undefined ? "it is required" : `${show(input)} is not valid`}. ${advise(input, issue.values)}`;
  }
  if (issue.code !== "invalid_type") return undefined;
  const expected = `expected ${TYPE_NAMES[issue.expected] ?? issue.expected}, but found ${show(input)}.`;
  return issue.expected === "array" && typeof input === "string"
    ? `${expected} Did you mean [${show(input)}]?`
    : expected;
}

/** How far a union's branch is from what was written: the wrong type altogether is farthest. */
function distance(branch: Issue[]): number {
  const wrongType = branch.some(
    ({ code, path }) => !path.length && (code === "invalid_type" || code === "custom"),
  );
  return wrongType ? Number.MAX_SAFE_INTEGER : branch.length;
}

function toProblem(issues: Issue[], parent: KeyPath): Problem {
  // A misspelt key also shows up as a missing one; the misspelling is the cause.
  const issue = issues.find(({ code }) => code === "unrecognized_keys") ?? (issues[0] as Issue);
  const keyPath = [...parent, ...issue.path];
  if (issue.code === "invalid_key") return toProblem(issue.issues, keyPath);
  if (issue.code === "unrecognized_keys")
    return new Problem([...keyPath, issue.keys[0] as string], issue.message);
  if (issue.code !== "invalid_union") return new Problem(keyPath, issue.message);
  return toProblem(issue.errors.toSorted((a, b) => distance(a) - distance(b))[0] as Issue[], keyPath);
}

function parse(schema: z.ZodType, input: unknown, keyPath: KeyPath): unknown {
  const result = schema.safeParse(input, { error: describe });
  if (!result.success) throw toProblem(result.error.issues, keyPath);
  return result.data;
}

/** Checks a policy's shape and returns a copy. */
export function parsePolicy(input: unknown): Policy {
  return parse(policySchema, input, []) as Policy;
}

export function parseToolPolicy(input: unknown, name: string): ToolPolicy {
  return parse(toolSchema, input, ["tools", name]) as ToolPolicy;
}
