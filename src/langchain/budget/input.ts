// The most input tokens that messages can cost. An image is billed by its pixels, however long its data.
import type { AIMessage, BaseMessage } from "@langchain/core/messages";
import { maxInputTokens } from "../../gate/budget/prices.js";

const DEEPSEEK_IMAGE_TOKENS = 1024;
/** OpenAI bills this model's images at 33 times the tokens of gpt-4o. */
const MINI_IMAGE_TOKENS = 50_000;
const OTHER_IMAGE_TOKENS = 16_384;

const isImage = (block: unknown): boolean => /^(?:image|image_url|input_image)$/.test(Object(block).type);

function imageLimit(model: string, { type }: BaseMessage): number {
  if (/deepseek/i.test(model)) return DEEPSEEK_IMAGE_TOKENS;
  // Other clients may send a tool's image as JSON text.
  if (type !== "human" && !/claude/i.test(model)) return Infinity;
  return /gpt-4o-mini/i.test(model) ? MINI_IMAGE_TOKENS : OTHER_IMAGE_TOKENS;
}

/** All of a message that a provider may be sent. */
export function sentParts(message: BaseMessage, content: unknown = message.content): unknown[] {
  const { name, tool_calls, additional_kwargs } = message as AIMessage;
  return [content, name, tool_calls, additional_kwargs, Object(message).tool_call_id];
}

/** `more` is whatever else the request holds, such as its tools. */
export function maxPromptTokens(
  model: string,
  messages: readonly BaseMessage[],
  more: unknown[] = [],
): number {
  let imageTokens = 0;
  const parts = messages.map((message) => {
    if (!Array.isArray(message.content)) return sentParts(message);
    for (const image of message.content.filter(isImage))
      imageTokens += Math.min(
        imageLimit(model, message),
        DEEPSEEK_IMAGE_TOKENS + JSON.stringify(image).length,
      );
    return sentParts(
      message,
      message.content.map((block) => (isImage(block) ? { type: block.type } : block)),
    );
  });
  return maxInputTokens([...parts, ...more]) + imageTokens;
}
