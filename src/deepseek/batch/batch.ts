// The API has no batch endpoint, so a batch is ordinary requests, a few at a time.

import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { checkOptions } from "../../check-options.js";
import { CallsealError, messageOf } from "../../errors.js";
import { usageDespite } from "../../gate/budget/failures.js";
import { maxInputTokens, type Usage } from "../../gate/budget/prices.js";
import { runningTool } from "../../gate/run/caller.js";
import { hashedUser } from "../../langchain/user.js";
import { checked, connect, readReply, USAGE } from "../plain-api.js";
import { mayPass } from "../transport.js";
import { type BatchBudget, SharedBudget } from "./budget.js";
import { BATCH_ITEM, BATCH_OPTIONS, type BatchItem, type BatchOptions, type BatchResult } from "./options.js";
import { isRateLimit, Pace } from "./pace.js";

export interface BatchReport {
  /** One for each item, in order. */
  results: BatchResult[];
  /** At peak prices. A reply that was lost counts as the most that it could have cost. */
  spent: BatchBudget;
}

type Outcome = Omit<BatchResult, "index" | "id">;

interface Job {
  index: number;
  messages: object[];
  /** The most that one attempt can use. */
  most: Usage;
  /** A 429 is the account's, so it is not counted here. */
  failures: number;
  last?: Outcome;
}

interface Attempt {
  outcome: Outcome;
  error?: unknown;
}

/** The batch repeats requests itself, so that all slow down together and the budget sees each attempt. */
const SEND_ONCE = { maxRetries: 0, breakAfter: 2 ** 31 - 1 };

const REPLY = z.object({
  choices: z.tuple([
    z.object({ message: z.object({ content: z.string().nullish() }), finish_reason: z.string() }),
  ]),
  usage: USAGE,
});

function attemptOf({ choices: [{ message, finish_reason }], usage }: z.infer<typeof REPLY>): Attempt {
  const text = message.content ?? "";
  if (finish_reason === "stop") return { outcome: { status: "done", text, usage } };
  const error = `The answer is unfinished (${finish_reason}).`;
  const outcome: Outcome = { status: "failed", text, usage, error };
  if (finish_reason !== "insufficient_system_resource") return { outcome };
  return { outcome, error: new CallsealError("service_unavailable", error) };
}

/** A bad key or an empty account would fail every later item too. */
const endsBatch = (error: unknown): boolean =>
  error instanceof CallsealError && (error.code === "unauthorized" || error.code === "forbidden");

/** Answers each item under one budget. It rejects only for bad input, before any request. */
export async function runBatch(
  items: readonly (string | BatchItem)[],
  options: BatchOptions = {},
): Promise<BatchReport> {
  const given = checkOptions("runBatch", BATCH_OPTIONS, options);
  const { model, maxTokens, maxRetries, thinking, userId, budget, prices, signal } = given;
  const queue = checked(z.array(BATCH_ITEM), items, "The items", "invalid_request");
  const shared = new SharedBudget(budget, model, prices);
  const send = connect({ ...options, ...SEND_ONCE });
  const pace = new Pace(given);
  const settings = {
    model,
    user_id: userId ?? hashedUser(runningTool()?.call.user),
    max_tokens: maxTokens,
    thinking: { type: thinking ? "enabled" : "disabled" },
  };
  const results: BatchResult[] = [];
  const running = new Set<Promise<void>>();
  const again: Job[] = [];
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

  async function ask({ messages, most }: Job): Promise<Attempt> {
    shared.hold(most);
    try {
      const reply = await readReply(await send("/chat/completions", { ...settings, messages }), REPLY);
      shared.settle(most, reply.usage);
      return attemptOf(reply);
    } catch (error) {
      shared.settle(most, usageDespite(error) ?? most);
      if (endsBatch(error)) halt ??= messageOf(error);
      return { outcome: { status: "failed", error: messageOf(error) }, error };
    }
  }

  function conclude(job: Job, { outcome, error }: Attempt, round: number): void {
    if (mayPass(error)) {
      pace.refused(error, round, running.size + 1);
      if (pace.isHopeless(error, running.size)) halt ??= `The batch gave up waiting: ${outcome.error}`;
      if (!isRateLimit(error)) job.failures++;
    } else pace.answered();
    if (mayPass(error) && job.failures <= maxRetries) again.push({ ...job, last: outcome });
    else finish(job.index, outcome);
  }

  function whyNot(most: Usage): string | undefined {
    if (signal?.aborted) return "The batch was stopped.";
    const unit = shared.lacking(most);
    return (
      halt ?? (unit && `The ${unit} budget has no room for this prompt and ${maxTokens} tokens of answer.`)
    );
  }

  const fresh = queue
    .map(({ system, prompt }, index): Job => {
      const messages = [
        ...(system ? [{ role: "system", content: system }] : []),
        { role: "user", content: prompt },
      ];
      const most = { cacheHit: 0, cacheMiss: maxInputTokens(messages), output: maxTokens };
      return { index, messages, most, failures: 0 };
    })
    .reverse();

  while (finished < queue.length) {
    const job = again[0] ?? fresh.at(-1);
    if (!job || running.size >= pace.limit || (running.size > 0 && shared.lacking(job.most))) {
      await Promise.race(running);
      continue;
    }
    const error = whyNot(job.most);
    if (!error && pace.pauseMs > 0) {
      // In short steps, since a stop or a request under way may end the batch meanwhile.
      await sleep(Math.min(pace.pauseMs, 200));
      continue;
    }
    if (!again.shift()) fresh.pop();
    if (error) {
      finish(job.index, job.last ?? { status: "skipped", error });
      continue;
    }
    const { round } = pace;
    const request: Promise<void> = ask(job).then((attempt) => {
      running.delete(request);
      conclude(job, attempt, round);
    });
    running.add(request);
  }
  return { results, spent: shared.spent };
}
