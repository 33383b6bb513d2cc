// Repair: the arguments count only if the text that the model wrote bears them out.
import type { Rule } from "../../policy/index.js";
import type { Arrival } from "../call.js";
import { Refusal } from "../refusal.js";
import { coerce } from "./coerce.js";
import { type Reading, readArguments } from "./read.js";
import { doubtAbout, type RepairRule, repairOf } from "./rules.js";

const MAX_CHARACTERS_WITHOUT_RULE = 1_000_000;
/** With one of these, a schema that lists no properties may still take some. */
const OPEN_KEYWORDS = ["additionalProperties", "patternProperties", "$ref", "allOf", "anyOf", "oneOf"];

/** One call in a model's reply. */
export interface CallText {
  tool: string;
  /** Undefined when the provider hands over parsed arguments only. */
  text: string | undefined;
  parsed: Record<string, unknown>;
  /** What the provider says of the reply: that it was cut off, or that its calls are complete. */
  ending: "cut" | "complete" | undefined;
}

/** What is known of the tool that a call names. */
export interface Target {
  rule?: Rule;
  schema?(): object;
}

/** No text is also what a call looks like when it is cut off at its very start. */
function meansNoArguments({ ending }: CallText, { schema }: Target): boolean {
  if (ending === "complete") return true;
  if (!schema) return false;
  const declared = Object(schema());
  return Object.keys(declared.properties ?? {}).length === 0 && !OPEN_KEYWORDS.some((key) => declared[key]);
}

export function readCall(call: CallText, target: Target): Reading {
  const { text, parsed, ending, tool } = call;
  if (ending === "cut") return { problem: "The reply was cut off before its end." };
  if (text === undefined) return { args: parsed, rules: [] };
  if (text.trim() === "" && meansNoArguments(call, target)) return { args: {}, rules: [] };
  const reading = readArguments(text, tool);
  if ("problem" in reading || reading.rules.length === 0) return reading;
  const limit = target.rule?.maxInputBytes ?? MAX_CHARACTERS_WITHOUT_RULE;
  const problem =
    text.length > limit ? "The text is too long to repair." : doubtAbout(reading.rules, target.rule);
  return problem ? { problem } : reading;
}

export function malformed(problem: string): Refusal {
  return new Refusal(
    "malformed_call",
    `This call did not run. ${problem} Emit it again, whole, as one JSON object with each key once.`,
  );
}

/** Gives the arguments for the tool's schema to parse. */
export function repair(call: Arrival): unknown {
  const used = new Set<RepairRule>();
  for (const text of call.texts()) {
    const reading = readCall(text, call);
    if ("problem" in reading) throw malformed(reading.problem);
    for (const rule of reading.rules) used.add(rule);
  }
  const args = coerce(call.given, call.schema());
  if (args !== call.given) used.add("coercion");
  if (used.size === 0) return args;
  const doubt = doubtAbout([...used], call.rule);
  if (doubt) throw malformed(doubt);
  call.draft.note({ repair: repairOf([...used]) });
  return args;
}
