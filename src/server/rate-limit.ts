import type { Context, MiddlewareHandler } from "hono";
import { LRUCache } from "lru-cache";
import { CallsealError } from "../errors.js";
import { keyWasAccepted, offeredKeyHash, onKeyCharged } from "../service/http/api-key.js";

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

  /** Takes `count` tokens, if the bucket holds at least `least`. */
  function take(bucket: Bucket, count = 1, least = count): boolean {
    const now = performance.now();
    bucket.tokens = Math.min(perSecond, bucket.tokens + ((now - bucket.at) / 1000) * perSecond);
    bucket.at = now;
    if (bucket.tokens < least) return false;
    bucket.tokens -= count;
    return true;
  }

  function refuse(context: Context): never {
    context.header("retry-after", "1");
    throw new CallsealError("rate_limited", `The limit is ${perSecond} requests a second.`);
  }

  return (context, next) => {
    const key = offeredKeyHash(context);
    const own = byKey.get(key);
    if (!take(own ?? bucketIn(byAddress, String(context.env.address)))) refuse(context);
    // A batch has paid for its way in, and could be larger than the whole bucket. So only a debt stops it.
    onKeyCharged(context, (requests) => take(bucketIn(byKey, key), requests, 0) || refuse(context));
    return next().then(() => {
      if (!own && keyWasAccepted(context)) take(bucketIn(byKey, key));
    });
  };
}
