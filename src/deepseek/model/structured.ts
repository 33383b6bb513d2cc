import type { StructuredOutputMethodOptions } from "@langchain/core/language_models/base";
import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import type { AIMessageChunk } from "@langchain/core/messages";
import { type Runnable, RunnableLambda } from "@langchain/core/runnables";
import { toJsonSchema } from "@langchain/core/utils/json_schema";
import { interopParseAsync, isInteropZodSchema } from "@langchain/core/utils/types";
import { CallsealError } from "../../errors.js";
import { printable } from "../../visible.js";
import { type Schema, violation } from "./strict.js";

/** `withStructuredOutput` as a call of one tool, checked against the schema. */
export function structuredOutput(
  model: Required<Pick<BaseChatModel, "bindTools">>,
  schema: object,
  {
    name = "extract",
    includeRaw,
    method = "functionCalling",
    strict,
  }: StructuredOutputMethodOptions<boolean> = {},
): Runnable {
  if (method !== "functionCalling" || strict) {
    throw new CallsealError(
      "invalid_option",
      'Structured output is always a tool call. Leave out "method", and give "strict" to deepseekModel.',
    );
  }
  const parameters = toJsonSchema(schema as never) as Schema;
  const description = parameters.description ?? "Gives the answer.";
  async function parse({ tool_calls }: AIMessageChunk): Promise<unknown> {
    const args = tool_calls?.find((call) => call.name === name)?.args;
    if (args && isInteropZodSchema(schema)) return interopParseAsync(schema, args);
    const broken = args ? violation(args, parameters) : "it ran out of tokens";
    if (broken)
      throw new CallsealError(
        "invalid_request",
        `DeepSeek's answer does not fit the schema: ${printable(broken)}`,
      );
    return args;
  }
  const withRaw = async (raw: AIMessageChunk): Promise<unknown> => ({
    raw,
    parsed: await parse(raw).catch(() => null),
  });
  return model
    .bindTools([{ type: "function", function: { name, description, parameters } }], { tool_choice: name })
    .pipe(RunnableLambda.from(includeRaw ? withRaw : parse));
}
