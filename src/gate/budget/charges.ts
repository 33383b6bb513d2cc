// What a request's tokens come to, in a budget's terms and in a report's.
import { CallsealError } from "../../errors.js";
import type { Budget, BudgetAmounts } from "../../policy/budget.js";
import type { Bill } from "../../service/ledger/budgets.js";
import type { Meter } from "./meter.js";
import { CURRENCIES, costOf, inPeakHours, priceOf, tokensOf, type Usage } from "./prices.js";

export const NOTHING: BudgetAmounts = { tokens: 0, cny: 0, usd: 0 };

/** For a request that began at `at` and has just ended. With no time given, the most that it could be. */
export function amountsOf({ prices }: Budget, model: string, usage: Usage, at?: number): BudgetAmounts {
  // Any day may be a working day in China, so a budget takes every peak hour as one.
  const mayBePeak = at === undefined || inPeakHours(at) || inPeakHours(Date.now());
  const cost = costOf(model, usage, mayBePeak ? "peak" : at, prices);
  return { tokens: tokensOf(usage), cny: cost?.cny?.total ?? 0, usd: cost?.usd?.total ?? 0 };
}

export function billOf({ prices }: Budget, model: string, usage: Usage, at: number): Bill {
  return { tokens: { ...usage, total: tokensOf(usage) }, ...costOf(model, usage, at, prices) };
}

export function requirePrices(meter: Meter, model: string): void {
  const price = priceOf(model, meter.budget.prices);
  const missing = CURRENCIES.find((currency) => meter.limits(currency) && !price?.[currency]);
  if (!missing) return;
  const entry = `${JSON.stringify(model)}: { ${missing}: { cacheHit, cacheMiss, output } }`;
  throw new CallsealError(
    "invalid_policy",
    `The budget limits ${missing}, and this model has no price in it. Add its rates for a million tokens to the policy's budget.prices: { ${entry} }.`,
  );
}
