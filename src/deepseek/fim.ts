import { z } from "zod";
import { checkOptions, wholeNumber } from "../check-options.js";
import type { Usage } from "../gate/budget/prices.js";
import { API_OPTIONS, type ApiOptions, connect, MODEL, readReply, USAGE } from "./plain-api.js";

export interface FimOptions extends ApiOptions {
  /** The text before the gap. */
  prompt: string;
  /** The text after it. */
  suffix?: string;
  model?: string;
  /** Default, and at most: 4096. */
  maxTokens?: number;
}

export interface FimResult {
  text: string;
  /** Anything but "stop" means that the text is unfinished. */
  finishReason: string;
  usage: Usage;
}

const OPTIONS = API_OPTIONS.extend({
  prompt: z.string(),
  suffix: z.string().optional(),
  model: MODEL,
  maxTokens: wholeNumber(1, 4096).default(4096),
});

const REPLY = z.object({
  choices: z.tuple([z.object({ text: z.string(), finish_reason: z.string() })]),
  usage: USAGE,
});

/** Writes the text that belongs between `prompt` and `suffix`. */
export async function fillInMiddle(options: FimOptions): Promise<FimResult> {
  const { model, prompt, suffix, maxTokens, signal } = checkOptions("fillInMiddle", OPTIONS, options);
  const body = { model, prompt, suffix, max_tokens: maxTokens };
  const { choices, usage } = await readReply(
    await connect(options)("/beta/completions", body, signal),
    REPLY,
  );
  return { text: choices[0].text, finishReason: choices[0].finish_reason, usage };
}
