import type { Bill, Shortfall } from "../../service/ledger/budgets.js";
import { type Amounts, CURRENCIES } from "./prices.js";

/** What a thread's model requests used. A currency is left out when any of them has no price in it. */
export interface CostReport {
  requests: number;
  tokens: Amounts;
  cny?: Amounts;
  usd?: Amounts;
}

export function reportOf(bills: readonly Bill[]): CostReport {
  function sum(unit: keyof Bill): Amounts {
    const of = (part: keyof Amounts): number =>
      bills.reduce((total, bill) => total + (bill[unit]?.[part] ?? 0), 0);
    return { cacheHit: of("cacheHit"), cacheMiss: of("cacheMiss"), output: of("output"), total: of("total") };
  }
  const report: CostReport = { requests: bills.length, tokens: sum("tokens") };
  for (const currency of CURRENCIES) {
    if (bills.every((bill) => bill[currency])) report[currency] = sum(currency);
  }
  return report;
}

const UNITS = { cny: "CNY", usd: "USD", tokens: "tokens", toolCalls: "tool calls", timeMs: "ms" };

export function describeShortfall({ scope, kind, limit, spent }: Shortfall): string {
  const used = `${Number(spent.toFixed(6))} of ${limit} ${UNITS[kind]}`;
  return `The budget ${scope}.${kind} has run out: with ${used} used, the next step does not fit.`;
}
