import type { BaseChatModelParams } from "@langchain/core/language_models/chat_models";
import { z } from "zod";
import { checkOptions, text, wholeNumber } from "../../check-options.js";
import { invalidOption } from "../../errors.js";
import type { ConnectionOptions } from "../connection.js";
import { TRANSPORT_OPTIONS, type TransportOptions } from "../transport.js";
import { USER_ID } from "../user-id.js";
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
  /** Keeps one user's prompt cache apart from another's. Default: a hash of the seal's user. `false` sends none. */
  userId?: string | false;
  maxTokens?: number;
  temperature?: number;
}

const USER_ID_OR_NONE = z.preprocess((id) => (id === false ? undefined : id), USER_ID.optional());
export const CALL_USER = z.object({ userId: USER_ID_OR_NONE });

const MODEL_OPTIONS = z
  .strictObject({
    ...TRANSPORT_OPTIONS.shape,
    apiKey: z.string(),
    baseURL: z.string(),
    model: text(),
    thinking: z.literal([true, false, "auto"]),
    effort: z.enum(["low", "high", "max"]),
    latency: z.enum(["low", "normal"]),
    strict: z.boolean(),
    userId: USER_ID_OR_NONE,
    maxTokens: wholeNumber(1),
    temperature: z.number().min(0).max(2),
    callbacks: z.unknown(),
    tags: z.unknown(),
    metadata: z.unknown(),
  })
  .partial();

export function checkModelOptions(options: DeepseekModelOptions): void {
  const { latency, effort, thinking } = checkOptions("deepseekModel", MODEL_OPTIONS, options);
  if (latency && thinking !== "auto") throw invalidOption('The option "latency" needs thinking: "auto".');
  if (effort && thinking === false) throw invalidOption('The option "effort" needs thinking.');
}
