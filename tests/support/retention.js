import { createService } from "callseal/service";
import { vi } from "vitest";

export const DAY_MS = 86_400_000;

export async function onDay(day, work) {
  vi.setSystemTime(Date.now() + day * DAY_MS);
  return work().finally(() => vi.useRealTimers());
}

/** Runs one sweep that many days from now, keeping a day, and resolves to its log. */
export function sweep(store, day = 3) {
  return onDay(day, async () => {
    const entries = [];
    const log = (entry) => entries.push(entry);
    const sweeper = createService({ ...store, url: "http://localhost", retentionDays: 1, log });
    await sweeper.fetch(new Request("http://localhost/readyz"));
    await vi.waitUntil(() => entries.some(({ event }) => event === "pruned"), 30_000);
    await sweeper.close();
    return entries;
  });
}
