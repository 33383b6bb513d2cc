import { createService } from "callseal/service";
import { testApprover } from "callseal/testing";
import { expect, onTestFinished, test } from "vitest";
import { afterCharges, all, openCore, run, saveUsage } from "../../dist/internals/service.js";
import { bank } from "../gate/bank.js";
import { ask, codes, openSeal, resume, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { describeOnEachStore } from "../support/postgres.js";
import { DAY_MS, onDay, sweep } from "../support/retention.js";
import { behindProxy } from "../support/service.js";
import { firstPending, GRANTABLE } from "../teams/workshop.js";
import { agentAt, audit, service } from "./support.js";

describeOnEachStore("retention", (newStore) => {
  async function logOf(oldRecords, newRecords) {
    const store = await newStore();
    const core = await openCore(store);
    onTestFinished(core.close);
    const write = (count) => {
      for (let index = 0; index < count; index++) core.journal.record({ kind: "records_lost", count: index });
      return core.journal.flush();
    };
    await write(oldRecords);
    await onDay(3, () => write(newRecords));
    return { store, write, sql: (text) => core.journal.commit(() => run([text])) };
  }

  test("drops only the challenges that nobody answered, when no period is set", async () => {
    const { store, sql } = await logOf(3, 0);
    await sql(
      `insert into wire_challenges values ('old', '', '', 1), ('open', '', '', ${Date.now() + 4 * DAY_MS})`,
    );
    await onDay(3, async () => {
      const sweeper = createService({ ...store, url: "http://localhost" });
      await sweeper.fetch(new Request("http://localhost/readyz"));
      await sweeper.close();
    });
    const { database, close } = await openCore(store);
    onTestFinished(close);
    expect(await database.read(all`select challenge from wire_challenges`)).toEqual([{ challenge: "open" }]);
    expect(await database.read(all`select seq from audit_records`)).toHaveLength(3);
  });

  test("cuts old records, and the log still verifies and grows", async () => {
    const { store, write, sql } = await logOf(450, 0);
    await sweep(store);
    await write(2);
    expect((await audit("verify", store)).stdout).toMatch(/Records: 2\..*\n.*signed cut: 450\./);
    await sql("delete from audit_records where seq = 451");
    expect((await audit("verify", store)).stderr).toMatch(/Record 451 .*missing/);
  });

  test("keeps new records, and takes no signed head for a cut", async () => {
    const { store, sql } = await logOf(3, 2);
    await sweep(store);
    expect((await audit("verify", store)).stdout).toContain("Records: 2.");
    for (const table of ["audit_records", "audit_cuts"]) await sql(`delete from ${table}`);
    await sql("insert into audit_cuts select * from audit_heads");
    expect((await audit("verify", store)).stderr).toContain("cut here was not signed");
  });

  test("signs no cut over a record whose time was edited", async () => {
    const { store, sql } = await logOf(3, 2);
    await sql("update audit_records set at = 0");
    expect(await sweep(store)).toContainEqual(expect.objectContaining({ event: "retention_failed" }));
    expect((await audit("verify", store)).stderr).toContain("time or thread was edited");
  });

  test("drops the usage that no window starts from, and each limit counts as before", async () => {
    const store = await newStore();
    const core = await openCore(store);
    onTestFinished(core.close);
    const charge = (days) => ({
      counter: `${days}`,
      amount: 1,
      max: 4,
      windowMs: days * DAY_MS,
      label: "calls",
      perUser: true,
    });
    const spend = () =>
      core.journal.commit(function* () {
        const usage = yield* afterCharges({ agent: "agent", thread: "thread" }, [charge(1), charge(30)]);
        if (!usage.status) yield* saveUsage(usage);
        return usage.message;
      });
    for (const day of [-3, -2, -1, 2.5]) expect(await onDay(day, spend)).toBeUndefined();
    await sweep(store);
    // The day's window keeps the row that it starts from, and the month's keeps all four.
    expect(await core.database.read(all`select at from usage`)).toHaveLength(2 + 4);
    const used = (days) =>
      onDay(3, () =>
        core.database.read(afterCharges({ agent: "agent", thread: "thread" }, [{ ...charge(days), max: 0 }])),
      );
    expect((await used(1)).message).toContain("1 of 0");
    expect((await used(30)).message).toContain("4 of 0");
  });

  test("drops a grant that has ended, and makes no receipt without it", async () => {
    const store = await newStore();
    let claiming;
    const real = await service(store);
    const watched = await behindProxy(real, ({ path, body, forward }) => {
      if (path === "/v1/verify") claiming = body;
      return path === "/v1/finish" ? Promise.resolve({ status: 200, json: {} }) : forward();
    });
    const shop = bank(GRANTABLE, { service: watched });
    await shop.start();
    const id = await firstPending(shop.seal);
    await (await testApprover(bank(GRANTABLE, { service: real }).seal)).grant(id);
    expect(codes(await shop.wake())).toEqual(["ok"]);
    await sweep(store);
    const core = await openCore(store);
    onTestFinished(core.close);
    expect(await core.database.read(all`select id from grants`)).toEqual([]);
    await expect(core.requests.view(id)).rejects.toThrow("no such request");
    expect(await onDay(3, async () => (await agentAt(real, real)).verify(claiming))).toEqual({
      status: "raced",
    });
  });

  test("drops content, yet a replay has no second effect, a rejection stands and a limit stays used", async () => {
    const store = await newStore();
    const tools = {
      pay: { risk: "destructive" },
      once: { risk: "write", limits: [{ calls: 1, per: "thread" }] },
    };
    const seal = openSeal({ tools }, { service: await service(store) });
    const approver = await testApprover(seal);
    const [pay, once] = [spyTool("pay", undefined, () => "private result"), spyTool("once")];
    const call = { name: "pay", args: { to: "private argument" } };
    const agent = WAYS_IN.toolNode({ seal, tools: [pay], turns: [[call]] });
    const checkpoints = [];
    for (const answer of ["approve", "reject"]) {
      await agent.invoke(ask(), thread(answer));
      checkpoints.push((await agent.getState(thread(answer))).config);
      await approver[answer]((await seal.pending())[0].id);
      await agent.invoke(resume(), thread(answer));
    }
    const limited = () =>
      WAYS_IN.toolNode({ seal, tools: [once], turns: [[{ name: "once" }]] }).invoke(ask(), thread());
    expect(codes(await limited())).toEqual(["ok"]);

    // Delivers the waiting records, which would otherwise arrive on the day of the sweep.
    await seal.trace("reject");
    await sweep(store);
    const core = await openCore(store);
    onTestFinished(core.close);
    for (const table of ["claims", "requests", "audit_records"]) {
      expect(JSON.stringify(await core.database.read(all([`select * from ${table}`])))).not.toContain(
        "private",
      );
    }
    expect(codes(await agent.invoke(null, checkpoints[0]))).toEqual(["already_ran"]);
    expect(codes(await agent.invoke(null, checkpoints[1]))).toEqual(["rejected"]);
    expect(codes(await limited())).toEqual(["limit_exceeded"]);
    expect([pay.runs.length, once.runs.length]).toEqual([1, 1]);
  });
});
