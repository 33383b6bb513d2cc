import { testService } from "callseal/testing";
import { onTestFinished } from "vitest";
import { startProxy } from "./proxy.js";

/** A `testService` that is closed when the test ends. */
export async function openService(options) {
  const service = await testService(options);
  onTestFinished(() => service.close());
  return service;
}

/** `startProxy`, until the test ends. */
export async function behindProxy(service, meddle) {
  const proxy = await startProxy(service, meddle);
  onTestFinished(proxy.close);
  return { ...service, url: proxy.url, deadlineMs: proxy.deadlineMs };
}
