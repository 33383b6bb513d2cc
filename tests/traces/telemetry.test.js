import { metrics, trace } from "@opentelemetry/api";
import { MeterProvider, MetricReader } from "@opentelemetry/sdk-metrics";
import { BasicTracerProvider } from "@opentelemetry/sdk-trace-base";
import { afterEach, expect, test } from "vitest";
import { bank, pay, SIGNED } from "../gate/bank.js";
import { codes } from "../support/agents.js";

function onEachSpan(onEnd) {
  trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [{ onStart() {}, onEnd }] }));
}

afterEach(() => {
  trace.disable();
  metrics.disable();
});

test("each call gives a span and measurements, with nothing that the model or tool wrote", async () => {
  const [spans, reader] = [[], new MetricReader()];
  onEachSpan(({ name, attributes }) => spans.push({ name, attributes }));
  metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));
  await bank(SIGNED, { turns: [pay(987654321), { name: "hush" }], body: () => "hush" }).start();
  expect(spans).toMatchObject([
    { name: "callseal pay", attributes: { "callseal.outcome": "ran", "callseal.verdict": "agent" } },
    { name: "callseal unknown", attributes: { "callseal.reason": "unknown_tool" } },
  ]);
  const [calls, duration] = (await reader.collect()).resourceMetrics.scopeMetrics[0].metrics;
  expect(calls.dataPoints.map(({ value }) => value)).toEqual([1, 1]);
  expect(duration.dataPoints.map(({ value }) => value.count)).toEqual([1, 1]);
  expect(JSON.stringify([spans, calls, duration])).not.toMatch(/hush|987654321/);
});

test("a faulty exporter does not change a call's result", async () => {
  onEachSpan(() => {
    throw new Error("The exporter is down.");
  });
  expect(codes(await bank(SIGNED).start())).toEqual(["ok"]);
});
