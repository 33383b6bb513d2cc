// Hands the text of a model's calls to the gate: once when the model answers, and again just before each call runs.
import { isDeepStrictEqual } from "node:util";
import type { AIMessage, BaseMessage } from "@langchain/core/messages";
import type { ToolCall } from "@langchain/core/messages/tool";
import { parsePartialJson } from "@langchain/core/output_parsers";
import { ruleFor } from "../../gate/check/admit.js";
import type { Reading } from "../../gate/repair/read.js";
import { type CallText, readCall, type Target } from "../../gate/repair/repair.js";
import type { CompiledPolicy } from "../../policy/index.js";
import { describeTool, inputSchemaOf } from "../tool/with-policy.js";
import {
  finishReasons,
  meansCallsComplete,
  meansCutShort,
  type RawCall,
  rawCalls,
  replaceCalls,
} from "./raw-calls.js";
import { restoreStreamed } from "./stream-text.js";

export function targetsAmong(policy: CompiledPolicy, tools: readonly object[]): (name: string) => Target {
  return (name) => {
    const tool = (tools as { name: string; schema?: object }[]).find((offered) => offered.name === name);
    const schema = tool?.schema;
    try {
      return {
        rule: tool && ruleFor(policy, describeTool(tool)),
        schema: schema && (() => inputSchemaOf(schema)),
      };
    } catch {
      // The gate refuses a tool whose policies contradict each other, and says why.
      return {};
    }
  };
}

function textOf(message: AIMessage, { call, text }: RawCall): CallText {
  const reasons = finishReasons(message);
  const ending = reasons.some(meansCutShort)
    ? "cut"
    : reasons.some(meansCallsComplete)
      ? "complete"
      : undefined;
  return { tool: call.name, text, parsed: call.args, ending };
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
  restoreStreamed(message);
  const all = rawCalls(message).map((raw) => ({
    raw,
    reading: readCall(textOf(message, raw), targetOf(raw.call.name)),
  }));
  if (all.some(({ raw, reading }) => raw.invalid || "problem" in reading || reading.rules.length > 0)) {
    replaceCalls(
      message,
      all.map(({ raw, reading }) => repaired(raw, reading)),
    );
  }
  return all.map(({ reading }) => reading);
}

/** What the model wrote for a call that is about to run. */
export function textsBehind(messages: readonly BaseMessage[], toolCall: ToolCall): CallText[] {
  const message = messages.findLast(({ type }) => type === "ai") as AIMessage | undefined;
  if (!message) return [];
  const sameId = rawCalls(message, toolCall.id ?? "");
  const exact =
    sameId.length > 1 ? sameId.filter(({ call }) => isDeepStrictEqual(call.args, toolCall.args)) : [];
  return (exact.length > 0 ? exact : sameId).map((raw) => textOf(message, raw));
}
