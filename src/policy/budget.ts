import { z } from "zod";

export const BUDGET_KINDS = ["cny", "usd", "tokens", "toolCalls", "timeMs"] as const;

/** Money, input and output tokens together, tool calls, and milliseconds spent in requests and tools. */
export type BudgetAmounts = Partial<Record<(typeof BUDGET_KINDS)[number], number>>;

export interface BudgetLimits {
  /** For one invocation with new input, with its resumes and subagents. */
  run?: BudgetAmounts;
  /** For all of a thread's runs together. */
  thread?: BudgetAmounts;
}

type Rates = Record<"cacheHit" | "cacheMiss" | "output", number>;

export interface Budget extends BudgetLimits {
  /** For a million tokens, by model name. An entry replaces the built-in one. */
  prices?: Readonly<Record<string, { cny?: Rates; usd?: Rates; offPeak?: number }>>;
}

const amount = z.number().min(0);
// Exact, so that `usd: config.misspelt` is an error instead of no limit.
const limits = z.strictObject({
  cny: amount.exactOptional().describe("Money, in yuan."),
  usd: amount.exactOptional().describe("Money, in US dollars."),
  tokens: z.int().min(0).exactOptional().describe("Input and output tokens together."),
  toolCalls: z.int().min(0).exactOptional().describe("Tool calls that the policy does not deny."),
  timeMs: z
    .int()
    .min(0)
    .exactOptional()
    .describe("Time in requests and tools. Waiting for a person is free."),
});
const rates = z.strictObject({ cacheHit: amount, cacheMiss: amount, output: amount }).optional();
const offPeak = amount.max(1).optional().describe("The share charged outside DeepSeek's peak hours.");

export const budgetSchema = z.strictObject({
  run: limits.optional().describe("For one invocation with new input, with its resumes and subagents."),
  thread: limits.optional().describe("For all of a thread's runs together."),
  prices: z
    .record(z.string().min(1), z.strictObject({ cny: rates, usd: rates, offPeak }))
    .optional()
    .describe("For a million tokens, by model name."),
});
