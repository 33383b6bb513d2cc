import { createSeal } from "callseal";
import { expect, onTestFinished, test, vi } from "vitest";
import { all, openCore, openEmbeddedAuthority } from "../../dist/internals/service.js";
import { describeOnEachStore } from "../support/postgres.js";

describeOnEachStore("a seal's retention", (newStore) => {
  test("prunes steps, runs, findings and overruns, and keeps the mark and the thread's total", async () => {
    const store = await newStore();
    const agent = await openEmbeddedAuthority(store.home ?? "", undefined, {
      postgres: store.database && store,
    });
    const core = await openCore(store);
    onTestFinished(() => Promise.all([agent.close(), core.close(), vi.useRealTimers()]));
    const rows = (table) => core.database.read(all([`select * from ${table}`]));
    const step = { thread: "thread", run: "run" };
    const reply = { ...step, id: "reply", spent: { tokens: 4 } };
    await agent.settle([reply, { ...step, id: "request", spent: { tokens: 3, timeMs: 1 } }]);
    const finding = (severity) => ({
      id: severity,
      severity,
      message: "",
      evidenceHash: "hash",
      provenance: "fetch",
    });
    await agent.mark({
      thread: "thread",
      source: "fetch",
      cleanTurns: [],
      findings: ["low", "high"].map(finding),
    });
    await core.journal.commit(() => all`insert into overruns values ('thread', 'id', 1) returning id`);
    const [before] = await rows("marks");

    vi.setSystemTime(Date.now() + 3 * 86_400_000);
    const seal = createSeal({ ...store, retentionDays: 1 });
    await seal.pending();
    await vi.waitUntil(async () => (await rows("audit_records")).length === 0, 20_000);
    await seal.close();
    const [after] = await rows("marks");
    expect([after.mark, after.strikes, JSON.parse(after.findings)]).toEqual([
      before.mark,
      1,
      [finding("high")],
    ]);
    const counts = ["budget_steps", "budget_accounts", "overruns"].map(
      async (table) => (await rows(table)).length,
    );
    expect(await Promise.all(counts)).toEqual([1, 1, 0]);
    await agent.settle([reply]);
    const next = { ...step, id: "next", fixed: { tokens: 9 }, limits: { thread: { tokens: 10 } } };
    expect((await agent.reserve(next)).shortfall).toMatchObject({ scope: "thread", spent: 7 });
  });
});
