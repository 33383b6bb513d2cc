import type { MiddlewareHandler } from "hono";
import { LRUCache } from "lru-cache";
import { sha256 } from "#crypto";
import { CallsealError } from "../../errors.js";

const MAX_CALLERS = 10_000;

/** A token bucket for each API key, and for each address that sends none. It holds one second's worth. */
export function limitRate(perSecond: number): MiddlewareHandler {
  const buckets = new LRUCache<string, { tokens: number; at: number }>({ max: MAX_CALLERS });
  return (context, next) => {
    const key = context.req.header("authorization");
    const caller = key ? sha256(key) : `address ${context.env.address}`;
    const at = performance.now();
    const last = buckets.get(caller) ?? { tokens: perSecond, at };
    const tokens = Math.min(perSecond, last.tokens + ((at - last.at) / 1000) * perSecond);
    if (tokens < 1) {
      context.header("retry-after", "1");
      throw new CallsealError("rate_limited", `The limit is ${perSecond} requests a second.`);
    }
    buckets.set(caller, { tokens: tokens - 1, at });
    return next();
  };
}
