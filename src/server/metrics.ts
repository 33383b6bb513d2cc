import type { MiddlewareHandler } from "hono";
import { routePath } from "hono/route";
import { Gauge, Histogram, Registry } from "prom-client";
import type { Logger } from "./log.js";

const METHODS = new Set(["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]);

export interface Metrics {
  /** The service's own, so that an application's metrics and the service's never mix. */
  registry: Registry;
  /** Counts and logs each request. */
  observe: MiddlewareHandler;
}

export function createMetrics(log: Logger): Metrics {
  const registry = new Registry();
  const gauge = (name: string, help: string, read?: () => number): Gauge =>
    new Gauge({
      name,
      help,
      registers: [registry],
      collect(): void {
        if (read) this.set(read());
      },
    });
  const duration = new Histogram({
    name: "callseal_http_request_duration_seconds",
    help: "Time taken to answer a request.",
    labelNames: ["method", "route", "status"],
    buckets: [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10],
    registers: [registry],
  });
  const inFlight = gauge("callseal_http_requests_in_flight", "Requests being answered, long polls included.");
  gauge("process_resident_memory_bytes", "Resident memory.", () => process.memoryUsage.rss());
  gauge("nodejs_heap_size_used_bytes", "JavaScript heap in use.", () => process.memoryUsage().heapUsed);

  const observe: MiddlewareHandler = async (context, next) => {
    const start = performance.now();
    inFlight.inc();
    await next().finally(() => inFlight.dec());
    const ms = performance.now() - start;
    const method = METHODS.has(context.req.method) ? context.req.method : "OTHER";
    // The route's pattern, never the path: that may hold a one-time token, and would let a caller add a series.
    const labels = { method, route: routePath(context), status: context.res.status };
    duration.observe(labels, ms / 1000);
    log({ level: "info", event: "request", ...labels, ms: Math.round(ms * 10) / 10 });
  };
  return { registry, observe };
}
