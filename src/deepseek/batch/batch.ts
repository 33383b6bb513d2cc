// The API has no batch endpoint, so a batch is ordinary requests, a few at a time.

import { z } from "zod";
import { checkOptions } from "../../check-options.js";
import { CallsealError, messageOf } from "../../errors.js";
import { usageDespite } from "../../gate/budget/failures.js";
import { maxInputTokens, type Usage } from "../../gate/budget/prices.js";
import { checked, connect, readReply, USAGE } from "../plain-api.js";
import { type BatchBudget, SharedBudget } from "./budget.js";
import { BATCH_ITEM, BATCH_OPTIONS, type BatchItem, type BatchOptions, type BatchResult } from "./options.js";

export interface BatchReport {
  /** One for each item, in order. */
  results: BatchResult[];
  /** At peak prices. A reply that was lost counts as the most that it could have cost. */
  spent: BatchBudget;
}

type Outcome = Omit<BatchResult, "index" | "id">;

const REPLY = z.object({
  choices: z.tuple([
    z.object({ message: z.object({ content: z.string().nullish() }), finish_reason: z.string() }),
  ]),
  usage: USAGE,
});

function outcomeOf({ choices: [{ message, finish_reason }], usage }: z.infer<typeof REPLY>): Outcome {
  const text = message.content ?? "";
  if (finish_reason === "stop") return { status: "done", text, usage };
  return { status: "failed", text, usage, error: `The answer is unfinished (${finish_reason}).` };
}

/** A bad key or an empty account would fail every later item too. */
const endsBatch = (error: unknown): boolean =>
  error instanceof CallsealError && (error.code === "unauthorized" || error.code === "forbidden");

/** Answers each item under one budget. It rejects only for bad input, before any request. */
export async function runBatch(
  items: readonly (string | BatchItem)[],
  options: BatchOptions = {},
): Promise<BatchReport> {
  const { model, concurrency, maxTokens, thinking, budget, prices, signal } = checkOptions(
    "runBatch",
    BATCH_OPTIONS,
    options,
  );
  const queue = checked(z.array(BATCH_ITEM), items, "The items", "invalid_request");
  const shared = new SharedBudget(budget, model, prices);
  const send = connect(options);
  const settings = { model, max_tokens: maxTokens, thinking: { type: thinking ? "enabled" : "disabled" } };
  const results: BatchResult[] = [];
  const running = new Set<Promise<void>>();
  let [finished, delivered] = [0, 0];
  let halt: string | undefined;

  function finish(index: number, outcome: Outcome): void {
    results[index] = { index, id: queue[index]?.id, ...outcome };
    finished++;
    try {
      while (results[delivered]) {
        const next = results[delivered++] as BatchResult;
        options.onResult?.(next);
      }
      options.onProgress?.(finished, queue.length);
    } catch (error) {
      halt ??= `A callback failed: ${messageOf(error)}`;
    }
  }

  async function ask(messages: object[], most: Usage): Promise<Outcome> {
    shared.hold(most);
    try {
      const reply = await readReply(await send("/chat/completions", { ...settings, messages }), REPLY);
      shared.settle(most, reply.usage);
      return outcomeOf(reply);
    } catch (error) {
      shared.settle(most, usageDespite(error) ?? most);
      if (endsBatch(error)) halt ??= messageOf(error);
      return { status: "failed", error: messageOf(error) };
    }
  }

  function whyNot(most: Usage): string | undefined {
    if (signal?.aborted) return "The batch was stopped.";
    const unit = shared.lacking(most);
    return (
      halt ?? (unit && `The ${unit} budget has no room for this prompt and ${maxTokens} tokens of answer.`)
    );
  }

  for (const [index, { system, prompt }] of queue.entries()) {
    const messages = [
      ...(system ? [{ role: "system", content: system }] : []),
      { role: "user", content: prompt },
    ];
    const most = { cacheHit: 0, cacheMiss: maxInputTokens(messages), output: maxTokens };
    while (running.size >= concurrency || (running.size > 0 && shared.lacking(most)))
      await Promise.race(running);
    const error = whyNot(most);
    if (error) {
      finish(index, { status: "skipped", error });
      continue;
    }
    const request: Promise<void> = ask(messages, most).then((outcome) => {
      running.delete(request);
      finish(index, outcome);
    });
    running.add(request);
  }
  await Promise.all(running);
  return { results, spent: shared.spent };
}
