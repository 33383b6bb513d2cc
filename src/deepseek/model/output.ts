import type { ChatModelStreamEvent } from "@langchain/core/language_models/event";
import { convertOpenAICompletionsStream } from "@langchain/core/language_models/openai_completions_stream";
import { AIMessage, AIMessageChunk, type UsageMetadata } from "@langchain/core/messages";
import { setFields } from "../../langchain/internals.js";
import type { WireUsage } from "../usage.js";
import { type WireCall, type WireChunk, wholeArguments } from "./wire.js";

const MALFORMED = "The arguments are not whole, valid JSON.";

const callsIn = (chunk: WireChunk): WireCall[] =>
  (chunk.choices[0]?.delta?.tool_calls ?? []) as unknown as WireCall[];

function usageMetadata(usage: WireUsage): UsageMetadata {
  return {
    input_tokens: usage.prompt_tokens,
    output_tokens: usage.completion_tokens,
    total_tokens: usage.prompt_tokens + usage.completion_tokens,
    input_token_details: { cache_read: usage.prompt_cache_hit_tokens },
    output_token_details: { reasoning: usage.completion_tokens_details?.reasoning_tokens },
  };
}

/** Metadata rides on the last chunk alone, because joining chunks adds up whatever they repeat. */
export function messageChunk(chunk: WireChunk, metadata: object): AIMessageChunk {
  const { delta: { content, reasoning_content } = {}, finish_reason } = chunk.choices[0] ?? {};
  const calls = callsIn(chunk);
  return new AIMessageChunk({
    content: content ?? "",
    additional_kwargs: {
      ...(reasoning_content && { reasoning_content }),
      ...(calls.length > 0 && { tool_calls: calls }),
    },
    tool_call_chunks: calls.map(({ id, function: { name, arguments: args } }, index) => ({
      type: "tool_call_chunk",
      id,
      name,
      args,
      index,
    })),
    response_metadata: {
      model_provider: "deepseek",
      ...(chunk.usage && { ...metadata, finish_reason, usage: chunk.usage }),
    },
    ...(chunk.usage && { usage_metadata: usageMetadata(chunk.usage) }),
  });
}

/** The last chunk, with the text of them all. */
async function joined(chunks: AsyncIterable<WireChunk>): Promise<WireChunk> {
  let [content, reasoning_content] = ["", ""];
  let last: WireChunk = { choices: [] };
  for await (last of chunks) {
    content += last.choices[0]?.delta?.content ?? "";
    reasoning_content += last.choices[0]?.delta?.reasoning_content ?? "";
  }
  const [choice] = last.choices;
  return { ...last, choices: [{ ...choice, delta: { ...choice?.delta, content, reasoning_content } }] };
}

/** A reply as one message, in which no malformed call counts as a call. */
export async function wholeMessage(chunks: AsyncIterable<WireChunk>, metadata: object): Promise<AIMessage> {
  const whole = messageChunk(await joined(chunks), metadata);
  const { content, additional_kwargs, response_metadata, usage_metadata } = whole;
  const calls = (additional_kwargs.tool_calls ?? []).map(({ id, function: { name, arguments: text } }) => ({
    id,
    name,
    text,
    args: wholeArguments(text),
  }));
  const message = new AIMessage({
    content,
    response_metadata,
    usage_metadata,
    tool_calls: calls.flatMap(({ id, name, args }) =>
      args ? [{ type: "tool_call" as const, id, name, args }] : [],
    ),
    invalid_tool_calls: calls.flatMap(({ id, name, args, text }) =>
      args ? [] : [{ type: "invalid_tool_call" as const, id, name, args: text, error: MALFORMED }],
    ),
  });
  // Given raw calls and no valid one, the constructor prints advice to upgrade.
  setFields(message, { additional_kwargs });
  return message;
}

/** Events keep no raw text of a call that parses, so one with duplicate keys is marked invalid here. */
export async function* streamEvents(
  chunks: AsyncIterable<WireChunk>,
  metadata: object,
): AsyncGenerator<ChatModelStreamEvent> {
  let calls: WireCall[] = [];
  async function* watched(): AsyncGenerator<WireChunk> {
    for await (const chunk of chunks) {
      calls = callsIn(chunk);
      yield chunk;
    }
  }
  let position = 0;
  for await (const event of convertOpenAICompletionsStream(watched() as never, { provider: "deepseek" })) {
    if (event.event === "message-finish") {
      yield {
        ...event,
        responseMetadata: { ...event.responseMetadata, ...metadata, model_provider: "deepseek" },
      };
    } else if (event.event === "content-block-finish" && event.content.type.endsWith("tool_call")) {
      const { id, function: call } = calls[position++] as WireCall;
      const invalid = {
        type: "invalid_tool_call" as const,
        id,
        name: call.name,
        args: call.arguments,
        error: MALFORMED,
      };
      yield wholeArguments(call.arguments) ? event : { ...event, content: invalid };
    } else yield event;
  }
}
