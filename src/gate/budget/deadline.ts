// Ends a request when the time budget does.
import { randomUUID } from "node:crypto";
import type { Shortfall } from "../../service/ledger/budgets.js";
import type { Account } from "./meter.js";

/** Three weeks, and about as long as a timer can run. */
const LONGEST_MS = 2e9;

/** The time budget with the least left. Asking for more than any has, with leave to wait, names it and charges nothing. */
export async function timeBudgetOf({ meter, thread, run }: Account): Promise<Shortfall | undefined> {
  const limits = [meter.budget.run, meter.budget.thread].map((each) => each?.timeMs ?? Infinity);
  if (Math.min(...limits) > LONGEST_MS) return undefined;
  const output = { each: { timeMs: 1 }, most: LONGEST_MS };
  const { shortfall } = await meter.reserve({
    id: randomUUID(),
    thread,
    run,
    fixed: { timeMs: 1 },
    output,
    canWait: true,
  });
  return shortfall?.kind === "timeMs" ? shortfall : undefined;
}

/** Does not wait for `work` to heed its signal. */
export async function inTime<Result>(
  budget: Shortfall | undefined,
  outer: AbortSignal | undefined,
  work: (signal: AbortSignal | undefined) => Promise<Result>,
): Promise<Result | { stop: Shortfall }> {
  if (!budget) return work(outer);
  const own = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const expiry = new Promise<{ stop: Shortfall }>((resolve) => {
    const expire = (): void => {
      resolve({ stop: { ...budget, spent: Math.max(budget.spent, budget.limit) } });
      own.abort();
    };
    timer = setTimeout(expire, Math.max(0, budget.limit - budget.spent));
  });
  try {
    return await Promise.race([expiry, work(outer ? AbortSignal.any([outer, own.signal]) : own.signal)]);
  } finally {
    clearTimeout(timer);
  }
}
