import type { MiddlewareHandler } from "hono";
import { LRUCache } from "lru-cache";
import { CallsealError } from "../errors.js";
import { keyWasAccepted, offeredKeyHash, requestsCharged } from "../service/http/api-key.js";

const MAX_CALLERS = 10_000;

interface Bucket {
  tokens: number;
  at: number;
}

/**
 * Token buckets that hold one second's worth. An API key has its own once it has been accepted.
 * Every other request draws on its address's, so made-up keys gain nothing and displace no real one.
 */
export function limitRate(perSecond: number): MiddlewareHandler {
  const byKey = new LRUCache<string, Bucket>({ max: MAX_CALLERS });
  const byAddress = new LRUCache<string, Bucket>({ max: MAX_CALLERS });

  function bucketIn(buckets: LRUCache<string, Bucket>, name: string): Bucket {
    const bucket = buckets.get(name) ?? { tokens: perSecond, at: performance.now() };
    buckets.set(name, bucket);
    return bucket;
  }

  function take(bucket: Bucket): boolean {
    const now = performance.now();
    bucket.tokens = Math.min(perSecond, bucket.tokens + ((now - bucket.at) / 1000) * perSecond);
    bucket.at = now;
    if (bucket.tokens < 1) return false;
    bucket.tokens--;
    return true;
  }

  return (context, next) => {
    const key = offeredKeyHash(context);
    const own = byKey.get(key);
    if (!take(own ?? bucketIn(byAddress, String(context.env.address)))) {
      context.header("retry-after", "1");
      throw new CallsealError("rate_limited", `The limit is ${perSecond} requests a second.`);
    }
    return next().then(() => {
      if (!keyWasAccepted(context)) return;
      const bucket = own ?? bucketIn(byKey, key);
      if (!own) take(bucket);
      bucket.tokens -= requestsCharged(context) - 1;
    });
  };
}
