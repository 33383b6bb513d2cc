import { join } from "node:path";
import { testApprover } from "callseal/testing";
import { verifyTrace } from "callseal/verify";
import { expect, test } from "vitest";
import { codes, spyTool } from "../support/agents.js";
import { describeOnPostgres } from "../support/postgres.js";
import { query } from "../support/postgres-server.js";
import { scratchFolder } from "../support/scratch.js";
import { app, callseal, flags, SITE } from "./support.js";

describeOnPostgres("callseal move", (newStore) => {
  test("keeps threads, requests and the log, through a refusal and a failure part of the way", async () => {
    const [home, store, used] = [join(scratchFolder(), "home"), await newStore(), await newStore()];
    const move = (to) => callseal("move", ...flags({ home, ...to }));
    // Its mask is keyed by the agent's first key.
    const args = { amount: 5, password: "Tr0ub4dor-and-3-horses" };
    const laptop = app({ home }, { args, pay: spyTool("pay") });
    const approver = await testApprover(laptop.seal);
    const [done, signed, waiting] = [
      await laptop.pause("done"),
      await laptop.pause("signed"),
      await laptop.pause("waiting"),
    ];
    expect(waiting.args.password).toMatch(/^\[hidden/);
    await approver.approve(done.id);

    await app(used).seal.pending();
    expect((await move(used)).stderr).toContain("in use");
    expect(codes(await laptop.wake("done"))).toEqual(["ok"]);
    await approver.approve(signed.id);

    const { seal: makesTables } = app(store);
    await makesTables.pending().then(makesTables.close);
    await query(store.database, "truncate settings, agents; alter table claims add check (attempt < 0)");
    expect((await move(store)).stderr).toContain("Run the command again");
    expect(await query(store.database, "select * from requests")).toEqual([]);
    await query(store.database, "alter table claims drop constraint claims_attempt_check");
    expect((await move(store)).stdout).toMatch(/Log verified.* Receipts: 1\. Passkey signatures: 1\./);

    // Neither a process that has the home open nor a new one can spend the approval there.
    const copy = {
      ...laptop,
      checkpointer: Object.assign(new laptop.checkpointer.constructor(), {
        storage: structuredClone(laptop.checkpointer.storage),
        writes: structuredClone(laptop.checkpointer.writes),
      }),
    };
    await app({ home }, copy)
      .wake("signed")
      .catch(() => {});
    expect(laptop.pay.runs).toHaveLength(1);
    await expect(app({ home, url: SITE }).seal.pending()).rejects.toThrow("was moved");

    const moved = app({ ...store, url: SITE }, laptop);
    expect(codes(await moved.agent.invoke(null, done.checkpoint))).toEqual(["ok"]);
    expect(codes(await moved.wake("signed"))).toEqual(["ok"]);
    await (await testApprover(moved.seal)).approve(waiting.id);
    expect(codes(await moved.wake("waiting"))).toEqual(["ok"]);
    expect(laptop.pay.runs).toEqual([args, args, args]);

    const keys = JSON.parse((await callseal("audit", "keys", ...flags(store))).stdout);
    const trace = await moved.seal.trace("done");
    expect(await verifyTrace(trace, keys)).toMatchObject({ receipts: 1 });
    const earlier = keys.formerKeys.map(({ key }) => ({ key, until: "2000-01-01T00:00:00Z" }));
    await expect(verifyTrace(trace, { ...keys, formerKeys: earlier })).rejects.toThrow("did not sign");
    expect(
      await query(store.database, "select 1 from audit_records where body like '%.rekey%'"),
    ).toHaveLength(2);
    expect((await move(store)).stdout).toContain("Receipts: 3.");
    expect((await move(await newStore())).stderr).toContain("moved already");
  }, 120_000);
});
