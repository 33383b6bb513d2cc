// OpenTelemetry spans and metrics, made from a call's audit record. Arguments and results are not in it.

import type * as Api from "@opentelemetry/api";
import packages from "#packages";
import type { CallRecord } from "./events.js";

/** Where every 1.x copy of the API keeps the registered SDK. Until it is set, the API is not even loaded. */
const REGISTRY = Symbol.for("opentelemetry.js.api.1");
const SCOPE = "callseal";
const BUCKETS_SECONDS = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 30, 120, 600];

let loaded: typeof Api | undefined;
const instruments = new WeakMap<Api.MeterProvider, { calls: Api.Counter; duration: Api.Histogram }>();

function measure(provider: Api.MeterProvider, ms: number, attributes: Api.Attributes): void {
  let made = instruments.get(provider);
  if (!made) {
    const meter = provider.getMeter(SCOPE);
    made = {
      calls: meter.createCounter("callseal.calls", { unit: "{call}" }),
      duration: meter.createHistogram("callseal.call.duration", {
        unit: "s",
        advice: { explicitBucketBoundaries: BUCKETS_SECONDS },
      }),
    };
    instruments.set(provider, made);
  }
  made.calls.add(1, attributes);
  made.duration.record(ms / 1000, attributes);
}

function report(
  api: typeof Api,
  { thread, user, tool, policy, verdict, reason, outcome, runner, ms }: CallRecord,
): void {
  // A name that no rule has judged is the model's own text, and could be anything.
  const name = policy === undefined ? "unknown" : tool;
  const attributes = {
    "gen_ai.tool.name": name,
    "callseal.verdict": verdict,
    "callseal.reason": reason,
    "callseal.outcome": outcome,
  };
  const span = api.trace.getTracer(SCOPE).startSpan(`callseal ${name}`, {
    startTime: Date.now() - ms,
    attributes: {
      ...attributes,
      "gen_ai.conversation.id": thread,
      "user.id": user,
      "callseal.runner": runner,
    },
  });
  if (outcome === "failed" || outcome === "unknown") span.setStatus({ code: api.SpanStatusCode.ERROR });
  span.end();
  measure(api.metrics.getMeterProvider(), ms, attributes);
}

export function reportCall(record: CallRecord): void {
  if (!(REGISTRY in globalThis)) return;
  try {
    loaded ??= packages.openTelemetry();
    report(loaded, record);
  } catch {
    // The effect may have happened already, so a faulty exporter must not change how the call ends.
  }
}
