import { isDeepStrictEqual } from "node:util";
import type { AIMessage, BaseMessage, ChatMessage, ToolMessage } from "@langchain/core/messages";
import { CallsealError } from "../../errors.js";
import { parseStrictJson } from "../../verify/strict-json.js";
import type { WireUsage } from "../usage.js";
import type { Schema } from "./strict.js";

export interface WireCall {
  id: string;
  type: "function";
  function: { name: string; arguments: string };
}

export interface WireTool {
  type: "function";
  function: { name: string; description?: string; parameters: Schema; strict?: boolean };
}

export interface WireMessage {
  role: string;
  content: string;
  reasoning_content?: string;
  tool_calls?: WireCall[];
  tool_call_id?: string;
}

export interface WireRequest {
  messages: WireMessage[];
  max_tokens?: number;
  [parameter: string]: unknown;
}

export interface WireDelta {
  content?: string | null;
  reasoning_content?: string | null;
  tool_calls?: { index: number; id?: string; function?: { name?: string; arguments?: string } }[];
}

export interface WireChunk {
  id?: string;
  model?: string;
  choices: { delta?: WireDelta; finish_reason?: string | null }[];
  usage?: WireUsage | null;
}

/** Undefined unless `text` is whole JSON with one meaning. */
export function wholeArguments(text: string | undefined): unknown {
  try {
    return parseStrictJson(text ?? "");
  } catch {
    return undefined;
  }
}

/** A call goes back in the model's own bytes, which the cache holds, unless its arguments were changed since. */
function callsOf(message: AIMessage): WireCall[] {
  const raw = new Map(
    message.additional_kwargs.tool_calls?.map((call) => [call.id, call.function?.arguments]),
  );
  return [...(message.tool_calls ?? []), ...(message.invalid_tool_calls ?? [])].map(
    ({ id = "", name = "", args = {} }) => {
      const own = raw.get(id);
      const text = own && isDeepStrictEqual(wholeArguments(own), args) ? own : args;
      return {
        id,
        type: "function",
        function: { name, arguments: typeof text === "string" ? text : JSON.stringify(text) },
      };
    },
  );
}

function reasoningOf({ additional_kwargs: { reasoning_content }, content }: BaseMessage): string {
  if (typeof reasoning_content === "string") return reasoning_content;
  return typeof content === "string"
    ? ""
    : content.map((block) => (block.type === "reasoning" ? block.reasoning : "")).join("");
}

function textOf({ content, type }: BaseMessage): string {
  if (typeof content === "string") return content;
  const parts = content.map((block) => {
    if (block.type === "text") return block.text;
    // The tool has already run, so the conversation goes on without the part.
    if (type === "tool") return `[${block.type} left out: this model reads only text]`;
    throw new CallsealError(
      "invalid_request",
      `deepseekModel sends only text, and a message holds a block of type "${block.type}".`,
    );
  });
  return parts.join("\n");
}

export function wireMessage(message: BaseMessage, thinking: boolean): WireMessage {
  if (message.type === "tool")
    return { role: "tool", content: textOf(message), tool_call_id: (message as ToolMessage).tool_call_id };
  if (message.type !== "ai") {
    return {
      role: message.type === "system" ? "system" : ((message as ChatMessage).role ?? "user"),
      content: textOf(message),
    };
  }
  const calls = callsOf(message as AIMessage);
  return {
    role: "assistant",
    content: message.text,
    ...(thinking && { reasoning_content: reasoningOf(message) }),
    ...(calls.length > 0 && { tool_calls: calls }),
  };
}
