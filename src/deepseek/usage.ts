// Token counts as the API gives them.
import { usageDespite, withUsage } from "../gate/budget/failures.js";
import { totalUsage, type Usage } from "../gate/budget/prices.js";

export interface WireUsage {
  prompt_tokens: number;
  completion_tokens: number;
  prompt_cache_hit_tokens?: number;
  prompt_tokens_details?: { cached_tokens?: number };
  completion_tokens_details?: { reasoning_tokens?: number };
}

export function usageOf(usage: WireUsage): Usage {
  const cacheHit = usage.prompt_cache_hit_tokens ?? usage.prompt_tokens_details?.cached_tokens ?? 0;
  return { cacheHit, cacheMiss: usage.prompt_tokens - cacheHit, output: usage.completion_tokens };
}

/**
 * What an attempt that was lost before any output is taken to have used, going by the repeat that was answered.
 * The API may have read its prompt and billed it, at worst with no cache hit.
 */
export const lostUsage = (repeat: WireUsage | undefined): WireUsage | undefined =>
  repeat && { prompt_tokens: repeat.prompt_tokens, completion_tokens: 0 };

/** Several attempts as one. If any reported nothing, so does the sum, which would be too low. */
export function joinedUsage(
  attempts: readonly (WireUsage | undefined)[],
): WireUsage & Record<string, unknown> {
  const usages = attempts.includes(undefined) ? [] : (attempts as WireUsage[]);
  const { cacheHit, cacheMiss, output } = totalUsage(usages.map(usageOf));
  const reasoning = usages.reduce(
    (sum, each) => sum + (each.completion_tokens_details?.reasoning_tokens ?? 0),
    0,
  );
  return {
    prompt_tokens: cacheHit + cacheMiss,
    completion_tokens: output,
    total_tokens: cacheHit + cacheMiss + output,
    prompt_cache_hit_tokens: cacheHit,
    prompt_cache_miss_tokens: cacheMiss,
    prompt_tokens_details: { cached_tokens: cacheHit },
    completion_tokens_details: { reasoning_tokens: reasoning },
  };
}

/** `error`, which now accounts for the attempts before it too. */
export function afterAttempts(error: unknown, attempts: readonly (WireUsage | undefined)[]): unknown {
  const all = [...attempts.map((usage) => usage && usageOf(usage)), usageDespite(error)];
  return withUsage(error, all.includes(undefined) ? undefined : totalUsage(all as Usage[]));
}
