// What a request to a model costs, and the most that it could.

export const CURRENCIES = ["cny", "usd"] as const;
export type Currency = (typeof CURRENCIES)[number];

export interface Usage {
  /** Input tokens that the provider read from its cache. */
  cacheHit: number;
  /** All other input tokens. */
  cacheMiss: number;
  /** Reasoning included. */
  output: number;
}

export const NO_USAGE: Usage = { cacheHit: 0, cacheMiss: 0, output: 0 };

export const tokensOf = ({ cacheHit, cacheMiss, output }: Usage): number => cacheHit + cacheMiss + output;

export function totalUsage(usages: readonly Usage[]): Usage {
  const sum = (kind: keyof Usage): number => usages.reduce((total, usage) => total + usage[kind], 0);
  return { cacheHit: sum("cacheHit"), cacheMiss: sum("cacheMiss"), output: sum("output") };
}

/** For a million tokens of each kind, at peak. */
export type Rates = Usage;

export interface Price extends Partial<Record<Currency, Rates>> {
  /** The share of the rates that is charged outside DeepSeek's peak hours. Default: 1. */
  offPeak?: number;
}

/** By model name. An entry replaces the built-in one of that name. */
export type Prices = Readonly<Record<string, Price>>;

export interface Amounts extends Usage {
  total: number;
}

/** A currency that the model has no rates in is left out. */
export type Cost = Partial<Record<Currency, Amounts>>;

// As of December 2026.
const FLASH: Price = {
  cny: { cacheHit: 0.04, cacheMiss: 2, output: 8 },
  usd: { cacheHit: 0.006, cacheMiss: 0.3, output: 1.2 },
  offPeak: 0.5,
};

const PRICES: Prices = {
  "deepseek-flash": FLASH,
  "deepseek-v4-flash": FLASH,
  "deepseek-v4-pro": {
    cny: { cacheHit: 0.3, cacheMiss: 9, output: 27 },
    usd: { cacheHit: 0.044, cacheMiss: 1.32, output: 3.96 },
    offPeak: 0.5,
  },
};

export function priceOf(model: string, prices: Prices = {}): Price | undefined {
  return [prices, PRICES].find((table) => Object.hasOwn(table, model))?.[model];
}

/** Whether the hour is a peak one on a working day. */
export function inPeakHours(at: Date | number): boolean {
  const hour = new Date(at).getUTCHours();
  return (hour >= 1 && hour < 4) || (hour >= 6 && hour < 10);
}

/** Takes Monday to Friday as the working days: China's holiday calendar is set anew each year. */
function isPeak(at: Date | number | "peak"): boolean {
  return at === "peak" || (inPeakHours(at) && new Date(at).getUTCDay() % 6 !== 0);
}

/** Undefined for a model with no price. Pass `"peak"` for the most that the tokens could cost. */
export function costOf(
  model: string,
  usage: Usage,
  at: Date | number | "peak",
  prices?: Prices,
): Cost | undefined {
  const price = priceOf(model, prices);
  if (!price) return undefined;
  const share = isPeak(at) ? 1 : (price.offPeak ?? 1);
  const cost: Cost = {};
  for (const currency of CURRENCIES) {
    const rates = price[currency];
    if (!rates) continue;
    const of = (kind: keyof Usage): number => (usage[kind] * rates[kind] * share) / 1e6;
    const [cacheHit, cacheMiss, output] = [of("cacheHit"), of("cacheMiss"), of("output")];
    cost[currency] = { cacheHit, cacheMiss, output, total: cacheHit + cacheMiss + output };
  }
  return cost;
}

const TOKENS_AROUND_A_PART = 16;
const TOKENS_AROUND_A_REQUEST = 512;

/**
 * An upper bound on the input tokens of a request made of `parts`: its messages and tools, as text or JSON values.
 * No token is shorter than a byte, and the allowances cover the provider's own template.
 */
export function maxInputTokens(parts: readonly unknown[]): number {
  let tokens = TOKENS_AROUND_A_REQUEST;
  for (const part of parts) {
    const text = typeof part === "string" ? part : (JSON.stringify(part) ?? "");
    tokens += Buffer.byteLength(text) + TOKENS_AROUND_A_PART;
  }
  return tokens;
}
