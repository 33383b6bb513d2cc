// Judges the text of a model's calls: once when the model answers, and again just before each call runs.
import { isDeepStrictEqual } from "node:util";
import type { AIMessage, BaseMessage } from "@langchain/core/messages";
import type { ToolCall } from "@langchain/core/messages/tool";
import { parsePartialJson } from "@langchain/core/output_parsers";
import { Refusal } from "../../gate/refusal.js";
import { type Reading, readArguments } from "../../gate/repair/read.js";
import { doubtAbout, type RepairRule } from "../../gate/repair/rules.js";
import type { Rule } from "../../policy/index.js";
import { inputSchemaOf } from "../screen.js";
import { finishReasons, type RawCall, rawCalls, replaceCalls, wasCutShort } from "./raw-calls.js";

export interface Target {
  rule?: Rule;
  schema?: object;
}

const MAX_CHARACTERS_WITHOUT_RULE = 1_000_000;

/** No text is also what a call looks like when it is cut off at its very start. */
function meansNoArguments(message: AIMessage, { schema }: Target): boolean {
  if (finishReasons(message).includes("tool_use")) return true;
  const input = schema && (inputSchemaOf(schema) as { properties?: object });
  return input !== undefined && Object.keys(input.properties ?? {}).length === 0;
}

function read(message: AIMessage, { call, text }: RawCall, target: Target): Reading {
  if (wasCutShort(message)) return { problem: "The reply was cut off before its end." };
  if (text === undefined) return { args: call.args, rules: [] };
  if (text.trim() === "" && meansNoArguments(message, target)) return { args: {}, rules: [] };
  const reading = readArguments(text, call.name);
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

/** Arguments that a person or other code has edited since the model wrote them are theirs to keep. */
function repaired(raw: RawCall, reading: Reading): RawCall {
  const { call, text = "", invalid } = raw;
  if ("problem" in reading || (!invalid && reading.rules.length === 0)) return raw;
  const untouched = invalid || isDeepStrictEqual(call.args, parsePartialJson(text.trim()));
  return untouched ? { ...raw, call: { ...call, args: reading.args } } : raw;
}

/** Leaves every call, even a broken one, in `tool_calls`, so that it gets a reply. Gives each one's reading. */
export function settleCalls(message: AIMessage, targetOf: (name: string) => Target): Reading[] {
  const all = rawCalls(message).map((raw) => ({ raw, reading: read(message, raw, targetOf(raw.call.name)) }));
  if (all.some(({ raw, reading }) => raw.invalid || "problem" in reading || reading.rules.length > 0)) {
    replaceCalls(
      message,
      all.map(({ raw, reading }) => repaired(raw, reading)),
    );
  }
  return all.map(({ reading }) => reading);
}

/** The repairs behind a call that is about to run. Throws a `Refusal` if its text does not bear it out. */
export function repairsBehind(
  messages: readonly BaseMessage[],
  toolCall: ToolCall,
  target: Target,
): RepairRule[] {
  const message = messages.findLast(({ type }) => type === "ai") as AIMessage | undefined;
  if (!message) return [];
  const sameId = rawCalls(message, toolCall.id ?? "");
  const exact =
    sameId.length > 1 ? sameId.filter(({ call }) => isDeepStrictEqual(call.args, toolCall.args)) : [];
  const rules = (exact.length > 0 ? exact : sameId).flatMap((raw) => {
    const reading = read(message, raw, target);
    if ("problem" in reading) throw malformed(reading.problem);
    return reading.rules;
  });
  return [...new Set(rules)];
}
