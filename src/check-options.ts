// The one way to check options. A misspelt one never passes, since it may be the one that confines a tool.
import { z } from "zod";
import { invalidOption } from "./errors.js";
import { nearest } from "./suggest.js";

const TYPES: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "an object",
  record: "an object",
};

/** A value that `fits`. Like every message in a schema of options, `what` completes "must be". */
export const option = <Value>(what: string, fits: (value: unknown) => boolean) => z.custom<Value>(fits, what);

export const isObject = (value: unknown): boolean => typeof value === "object" && value !== null;
export const isText = (value: unknown): boolean =>
  typeof value === "string" && value.trim() !== "" && !value.includes("\0");

export const text = (what = "text that is not blank") => option<string>(what, isText);
export const callback = <Value>() => option<Value>("a function", (value) => typeof value === "function");

export const webUrl = () =>
  z.url({ protocol: /^https?$/, error: "a URL that starts with https:// or http://" });

export function wholeNumber(least: number, most = Number.MAX_SAFE_INTEGER) {
  const range = most === Number.MAX_SAFE_INTEGER ? `from ${least} up` : `from ${least} to ${most}`;
  return option<number>(
    `a whole number ${range}`,
    (value) => Number.isInteger(value) && Number(value) >= least && Number(value) <= most,
  );
}

/** Words what a schema has no message of its own for. */
function expectation(issue: z.core.$ZodRawIssue): string {
  switch (issue.code) {
    case "unrecognized_keys": {
      const known = Object.keys((issue.inst as z.ZodObject).shape);
      const near = nearest(issue.keys[0] as string, known);
      return near ? `Did you mean "${near}"?` : `It takes: ${known.join(", ")}.`;
    }
    case "invalid_type":
      return TYPES[issue.expected] ?? `of the type ${issue.expected}`;
    case "invalid_value":
      return issue.values.map((value) => JSON.stringify(value)).join(" or ");
    case "too_small":
      if (issue.origin !== "number") return `of length ${issue.minimum} or more`;
      return `${issue.inclusive ? "at least" : "above"} ${issue.minimum}`;
    case "too_big":
      return `${issue.inclusive ? "at most" : "below"} ${issue.maximum}`;
    case "invalid_key":
      return `renamed. A name is ${issue.issues[0]?.message}`;
    default:
      return "as the manual describes it";
  }
}

/** Gives the options with their defaults, or throws `invalid_option`. No message repeats a value: it may be a key. */
export function checkOptions<Checked>(owner: string, schema: z.ZodType<Checked>, options: unknown): Checked {
  // Compiling a schema costs more than the few parses that it would speed up.
  const { data, error } = schema.safeParse(options, { error: expectation, jitless: true });
  if (!error) return data;
  // A misspelt option also shows as a missing one, and the spelling is the cause.
  const unknown = error.issues.find((issue) => issue.code === "unrecognized_keys");
  if (unknown) {
    const name = [...unknown.path, unknown.keys[0]].join(".");
    throw invalidOption(`${owner} has no option "${name}". ${unknown.message}`);
  }
  const [{ path, message }] = error.issues as [z.core.$ZodIssue];
  if (path.length === 0) throw invalidOption(`${owner} takes an object of options.`);
  throw invalidOption(`${owner}: The option "${path.join(".")}" must be ${message}.`);
}
