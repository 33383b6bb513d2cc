import type { MiddlewareHandler } from "hono";
import { routePath } from "hono/route";
import type { Logger } from "./log.js";
import type { Metrics } from "./metrics.js";

const METHODS = new Set(["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]);

/** Counts and logs each request under its route's pattern. The path itself may hold a one-time token. */
export function observe(metrics: Metrics, log: Logger): MiddlewareHandler {
  return async (context, next) => {
    const start = performance.now();
    metrics.inFlight++;
    try {
      await next();
    } finally {
      metrics.inFlight--;
    }
    const ms = performance.now() - start;
    const method = METHODS.has(context.req.method) ? context.req.method : "OTHER";
    const [route, { status }] = [routePath(context), context.res];
    metrics.observe(method, route, status, ms / 1000);
    log({ level: "info", event: "request", method, route, status, ms: Math.round(ms * 10) / 10 });
  };
}
