// PostgreSQL keeps a statement's plan, and one made for a small table may read all of a large one at every step.
import { testService } from "callseal/testing";
import { expect, test, vi } from "vitest";
import { sha256 } from "../../dist/internals/client.js";
import { openCore, readLog, verifyLog } from "../../dist/internals/service.js";
import { describeOnPostgres } from "../support/postgres.js";
import { query } from "../support/postgres-server.js";
import { connectAgent, payCall, signCall } from "../support/replica.js";
import { sweep } from "../support/retention.js";

const CALLS = 5000;
const AT_ONCE = 50;

async function makeCalls(store, analyzesEarly) {
  const service = await testService(store);
  const agent = await connectAgent(service);
  async function call(index) {
    const task = `task ${index}`;
    await agent.verify(await signCall(agent, task));
    const record = { ...payCall(task), verdict: "agent", reason: "auto_approved", outcome: "ran", ms: 1 };
    await agent.finish(
      { ...payCall(task), attempt: 1, state: "done", result: '"Paid."', sideEffect: true },
      record,
    );
    await agent.mark({ thread: task, source: "mail", cleanTurns: [], findings: [] });
    return sha256(task);
  }
  for (let done = 0, turn = 0; done < CALLS; turn++) {
    if (analyzesEarly && turn === 5) await query(store.database, "analyze");
    // It starts quietly, and lone calls keep coming between the bursts.
    const length = Math.min(turn < 20 || turn % 2 ? 1 : AT_ONCE, CALLS - done);
    const items = await Promise.all(Array.from({ length }, () => call(done++)));
    await agent.useMemory({ thread: "thread", read: items, written: items, exposed: true });
  }
  await agent.close();
  await service.close();
}

async function readAll(store) {
  const core = await openCore(store);
  await core.activity.catchUp();
  await verifyLog(core.database, { service: core.signer.publicKey, passkeys: [] });
  for await (const _ of readLog(core.database));
  const { total } = await core.activity.summary();
  await core.close();
  return total.calls;
}

describeOnPostgres("a database that grows fast", (newStore) => {
  test.each([
    ["no statistics", false],
    ["the statistics of its first calls", true],
  ])("reads each row only a few times, with %s", { timeout: 120_000 }, async (_, analyzesEarly) => {
    const store = await newStore();
    await query(store.database, "alter system set autovacuum = off");
    await query(store.database, "select pg_reload_conf()");
    await makeCalls(store, analyzesEarly);
    expect(await readAll(store)).toBe(CALLS);
    await sweep(store);
    // A session reports its counts as it ends.
    const others = "select 1 from pg_stat_activity where application_name = 'callseal'";
    await vi.waitUntil(async () => (await query(store.database, others)).length === 0, 10_000);
    const tables = await query(
      store.database,
      `select relname, cast((seq_tup_read + (select sum(idx_tup_read) from pg_stat_user_indexes i
        where i.relid = t.relid)) / n_tup_ins as integer) as reads
      from pg_stat_user_tables t where n_tup_ins >= ${CALLS} order by relname`,
    );
    const reads = Object.fromEntries(tables.map(({ relname, reads }) => [relname, reads]));
    expect(Object.keys(reads)).toEqual([
      "activity",
      "activity_notes",
      "audit_records",
      "claims",
      "marked_memories",
      "marks",
    ]);
    expect(tables.filter(({ reads }) => reads > 12)).toEqual([]);
    // Indexed, verified, read, checked and cut.
    expect(reads.audit_records).toBeLessThanOrEqual(6);
  });
});
