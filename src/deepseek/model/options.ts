import type { BaseChatModelParams } from "@langchain/core/language_models/chat_models";
import { z } from "zod";
import { CallsealError } from "../../errors.js";
import type { ConnectionOptions } from "../connection.js";
import { TRANSPORT_OPTION_NAMES, type TransportOptions } from "../transport.js";
import type { ThinkingOptions } from "./thinking.js";

export interface DeepseekModelOptions
  extends ConnectionOptions,
    TransportOptions,
    ThinkingOptions,
    Pick<BaseChatModelParams, "callbacks" | "tags" | "metadata"> {
  /** Default `"deepseek-flash"`. Any name is passed on. */
  model?: string;
  /** Has the API hold each call to its tool's schema. Default false. */
  strict?: boolean;
  maxTokens?: number;
  temperature?: number;
}

export function checkModelOptions(options: DeepseekModelOptions): void {
  const checkedElsewhere = [...TRANSPORT_OPTION_NAMES, "callbacks", "tags", "metadata"];
  const { error } = z
    .strictObject({
      ...Object.fromEntries(checkedElsewhere.map((name) => [name, z.unknown()])),
      apiKey: z.string(),
      baseURL: z.string(),
      model: z.string().min(1),
      thinking: z.literal([true, false, "auto"]),
      effort: z.enum(["low", "high", "max"]),
      latency: z.enum(["low", "normal"]),
      strict: z.boolean(),
      maxTokens: z.int().positive(),
      temperature: z.number().min(0).max(2),
    })
    .partial()
    .safeParse(options);
  if (error)
    throw new CallsealError(
      "invalid_option",
      `The options of deepseekModel are wrong.\n${z.prettifyError(error)}`,
    );
  if (options.latency && options.thinking !== "auto")
    throw new CallsealError("invalid_option", 'The option "latency" needs thinking: "auto".');
  if (options.effort && options.thinking === false)
    throw new CallsealError("invalid_option", 'The option "effort" needs thinking.');
}
