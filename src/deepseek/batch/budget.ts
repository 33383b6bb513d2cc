import { CallsealError } from "../../errors.js";
import {
  CURRENCIES,
  costOf,
  NO_USAGE,
  type Prices,
  priceOf,
  tokensOf,
  totalUsage,
  type Usage,
} from "../../gate/budget/prices.js";

const UNITS = [...CURRENCIES, "tokens"] as const;
type Unit = (typeof UNITS)[number];
export type BatchBudget = Partial<Record<Unit, number>>;

/** One budget for many requests. Each holds the most that it could cost until its real cost is known. */
export class SharedBudget {
  readonly #limits: BatchBudget;
  readonly #model: string;
  readonly #prices: Prices | undefined;
  readonly #held = new Set<Usage>();
  #used = NO_USAGE;

  constructor(limits: BatchBudget, model: string, prices?: Prices) {
    for (const [unit, limit] of Object.entries(limits)) {
      if (limit === undefined || unit === "tokens" || priceOf(model, prices)?.[unit as "usd"]) continue;
      throw new CallsealError("invalid_option", `A ${unit} budget needs a price, and ${model} has none.`);
    }
    this.#limits = limits;
    this.#model = model;
    this.#prices = prices;
  }

  /** At peak prices, which no hour exceeds. */
  #amount(usage: Usage, unit: Unit): number | undefined {
    if (unit === "tokens") return tokensOf(usage);
    return costOf(this.#model, usage, "peak", this.#prices)?.[unit]?.total;
  }

  /** The budget that has no room for `most`, if any. */
  lacking(most: Usage): Unit | undefined {
    const needed = totalUsage([this.#used, ...this.#held, most]);
    return UNITS.find((unit) => (this.#amount(needed, unit) ?? 0) > (this.#limits[unit] ?? Infinity));
  }

  hold(most: Usage): void {
    this.#held.add(most);
  }

  settle(most: Usage, used: Usage): void {
    this.#held.delete(most);
    this.#used = totalUsage([this.#used, used]);
  }

  get spent(): BatchBudget {
    return Object.fromEntries(UNITS.map((unit) => [unit, this.#amount(this.#used, unit)]));
  }
}
