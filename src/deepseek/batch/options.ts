import { z } from "zod";
import { callback, wholeNumber } from "../../check-options.js";
import type { Prices, Usage } from "../../gate/budget/prices.js";
import { budgetSchema } from "../../policy/budget.js";
import { API_OPTIONS, type ApiOptions, MODEL } from "../plain-api.js";
import { USER_ID } from "../user-id.js";
import type { BatchBudget } from "./budget.js";

export interface BatchItem {
  prompt: string;
  system?: string;
  /** Comes back in the result. */
  id?: string | number;
}

export interface BatchResult {
  index: number;
  id?: string | number;
  /** A skipped item was never sent. */
  status: "done" | "failed" | "skipped";
  /** The answer. For a failed item, what arrived of it. */
  text?: string;
  usage?: Usage;
  error?: string;
}

export interface BatchOptions extends Omit<ApiOptions, "breakAfter" | "breakMs"> {
  model?: string;
  /** Keeps one user's prompt cache apart from another's. */
  userId?: string;
  /** How long a batch waits when nothing is answered. Default: ten minutes under 429s, and otherwise one. */
  deadlineMs?: number;
  /** The most requests at once. Default: 8. */
  concurrency?: number;
  /** For each answer, with its reasoning. Default: 8192. */
  maxTokens?: number;
  /** Default: true. */
  thinking?: boolean;
  budget?: BatchBudget;
  prices?: Prices;
  /** Starts nothing more. Requests under way finish, since they are paid for. */
  signal?: AbortSignal;
  onProgress?(done: number, total: number): void;
  /** Gets each result in the items' order, as soon as those before it are in. */
  onResult?(result: BatchResult): void;
}

export const BATCH_ITEM = z.preprocess(
  (item) => (typeof item === "string" ? { prompt: item } : item),
  z.strictObject({
    prompt: z.string().regex(/\S/, "It is blank"),
    system: z.string().optional(),
    id: z.union([z.string(), z.number()]).optional(),
  }),
);

const AMOUNT = z.number().nonnegative();

export const BATCH_OPTIONS = API_OPTIONS.omit({ breakAfter: true, breakMs: true }).extend({
  deadlineMs: wholeNumber(1, 2 ** 31 - 1).optional(),
  userId: USER_ID.optional(),
  model: MODEL,
  concurrency: wholeNumber(1, 1000).default(8),
  maxTokens: wholeNumber(1).default(8192),
  thinking: z.boolean().default(true),
  budget: z.strictObject({ usd: AMOUNT, cny: AMOUNT, tokens: AMOUNT }).partial().default({}),
  prices: budgetSchema.shape.prices,
  onProgress: callback().optional(),
  onResult: callback().optional(),
});
