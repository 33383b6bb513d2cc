import { outsideRun } from "../../lazy.js";
import type { Rule } from "../../policy/index.js";
import { CutShortError, MAX_START_MS } from "../../runners/runner.js";
import type { CheckedCall } from "../call.js";
import { isFault } from "./faults.js";

const BACKOFF = { initialDelay: 100, maxDelay: 2000 };

export function retriesOf({ idempotent, retries }: Rule): number {
  return idempotent ? retries : 0;
}

/** The longest that a call can run, with every retry and the waits between them. */
export function longestRunMs({ rule, job }: CheckedCall): number {
  const attemptMs = rule.timeoutMs + (job ? MAX_START_MS : 0);
  return attemptMs + retriesOf(rule) * (BACKOFF.maxDelay + attemptMs);
}

export async function withRetries<Result>(
  call: CheckedCall,
  attempt: () => Promise<Result>,
): Promise<Result> {
  const { retry, handleWhen, ExponentialBackoff } = await outsideRun(() => import("cockatiel"));
  let cutShort: CutShortError | undefined;
  const faults = handleWhen((error) => {
    if (error instanceof CutShortError) cutShort = error;
    return isFault(call, error);
  });
  const options = { maxAttempts: retriesOf(call.rule), backoff: new ExponentialBackoff(BACKOFF) };
  try {
    return await retry(faults, options).execute(attempt, call.signal);
  } catch (error) {
    // A later failure does not show that an attempt which was cut short had no effect.
    throw cutShort && !call.isPause(error) && !call.signal?.aborted ? cutShort : error;
  }
}
