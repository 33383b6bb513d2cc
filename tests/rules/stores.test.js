import { createService } from "callseal/service";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { agentAt, service } from "../ops/support.js";
import { spyTool } from "../support/agents.js";
import { describeOnEachStore } from "../support/postgres.js";
import { get, refund, shop } from "./shop.js";

describeOnEachStore("seen in a shared service", (newStore) => {
  test("follows each write, a failure and any key", async () => {
    const onRefund = (amount) => amount === 1 && JSON.parse("{");
    const { say, orders } = shop({}, { service: await service(await newStore()), onRefund });
    orders["A\u0000-2"] = { ...orders["A-1"] };
    const calls = [
      get("A-1"),
      refund("A-1", 1),
      refund("A-1", 30),
      refund("A-1", 30),
      get("A\u0000-2"),
      refund("A\u0000-2", 5),
    ];
    expect(await say(calls)).toEqual(["ok", "tool_error", "ok", "Too much.", "ok", "ok"]);
  });

  test("keeps apart long keys that differ only at the end", async () => {
    const { say, orders } = shop({}, { service: await service(await newStore()) });
    // Too varied for PostgreSQL to compress into an index's entry.
    const long = Array.from({ length: 990 }, (_, at) =>
      String.fromCodePoint(0x4e00 + ((at * 7919) % 20_000)),
    );
    const [own, other] = ["A", "E"].map((end) => long.join("") + end);
    Object.assign(orders, { [own]: orders["A-1"], [other]: orders["E-1"] });
    const calls = [get(own), get(other), refund(other, 5), refund(own, 60)];
    expect(await say(calls)).toEqual(["ok", "ok", "Not yours.", "Too much."]);
  });

  test("answers a change with what a reader of the store would find", async () => {
    const running = await service(await newStore());
    const agent = await agentAt(running, running);
    const name = { kind: fc.constantFrom("order", "card"), key: fc.constantFrom("1", "2", "3") };
    const step = fc.record({
      put: fc.array(fc.record({ ...name, value: fc.nat(99).map(String) }), { maxLength: 3 }),
      doubt: fc.oneof(
        fc.constant([]),
        fc.array(fc.record(name, { requiredKeys: ["kind"] }), { maxLength: 1 }),
      ),
      restore: fc.boolean(),
      readAt: fc.constantFrom(undefined, undefined, 0),
      isBehind: fc.boolean(),
    });
    const asSet = (news) => ({ ...news, entries: new Set(news.entries) });
    const versions = [0, 0];
    for (const { isBehind, ...changes } of fc.sample(step, { seed: 1, numRuns: 120 })) {
      const query = { thread: "thread", since: versions.at(isBehind ? -2 : -1) };
      const news = await agent.seen({ ...query, changes: { by: "A".repeat(43), ...changes } });
      expect(asSet(news)).toEqual(asSet(await agent.seen(query)));
      versions.push(news.version);
    }
  });

  test("is bounded in size", async () => {
    const large = spyTool("large", z.object({ id: z.string() }), () => ({
      customer: "ada",
      left: 0,
      text: "x ".repeat(250_000),
    }));
    const entries = { large: { risk: "read", remember: { order: "args.id" } } };
    const { say } = shop(entries, { service: await service(await newStore()), tools: [large] });
    await say(Array.from({ length: 17 }, (_, at) => ({ name: "large", args: { id: `L-${at}` } })));
    expect(await say([refund("L-0", 1), refund("L-16", 1)])).toEqual(["Not yours.", "Too much."]);
  });

  test("is pruned with its thread", async () => {
    const store = await newStore();
    const { say } = shop({}, { service: await service(store) });
    await say([get("A-1")]);
    vi.setSystemTime(Date.now() + 3 * 86_400_000);
    onTestFinished(() => vi.useRealTimers());
    const events = [];
    const sweeper = createService({
      ...store,
      url: "http://localhost",
      retentionDays: 1,
      log: ({ event }) => events.push(event),
    });
    await sweeper.fetch(new Request("http://localhost/readyz"));
    await vi.waitUntil(() => events.includes("pruned"), 30_000);
    await sweeper.close();
    vi.useRealTimers();
    expect(await say([refund("A-1", 5), get("A-1"), refund("A-1", 5)])).toEqual(["Not yours.", "ok", "ok"]);
  });
});
