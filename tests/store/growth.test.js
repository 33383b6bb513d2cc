import { testApprover, testService } from "callseal/testing";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { all, openCore, readLog, run, verifyLog } from "../../dist/internals/service.js";
import { ask, codes, openSeal, resume, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { describeOnEachStore } from "../support/postgres.js";
import { DAY_MS, sweep } from "../support/retention.js";

const MARKER = "the-long-content";
const CONTENT = `${MARKER} ${`"quoted" $& \\ %_ é 😀 \u0000\n`.repeat(200)}`;
const RULE = { risk: "write", afterUntrusted: "allow" };

async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

/** A write whose schema makes a new value on each parse, so that its claim keeps the arguments too. */
async function setUp(store, rule) {
  const service = await testService(store);
  const core = await openCore(store);
  onTestFinished(() => Promise.all([service.close(), core.close()]));
  const seal = openSeal(
    { tools: { write: { ...RULE, ...rule } } },
    { service, user: () => ({ id: "customer" }) },
  );
  let parses = 0;
  const schema = z.object({
    path: z.string(),
    content: z.string(),
    serial: z.number().default(() => ++parses),
  });
  const tool = spyTool("write", schema);
  const turns = [{ name: "write", args: { path: "a.md", content: CONTENT } }];
  const agent = WAYS_IN.toolNode({ seal, tools: [tool], turns });
  const verify = async () =>
    verifyLog(core.database, { service: core.signer.publicKey, passkeys: await core.people.passkeys() });
  async function copies() {
    const tables = await core.database.read(
      store.home
        ? all`select name from sqlite_master where type = 'table'`
        : all`select relname as name from pg_stat_user_tables`,
    );
    const rows = await Promise.all(
      tables.map(({ name }) => core.database.read(all([`select * from ${name}`]))),
    );
    return JSON.stringify(rows).split(MARKER).length - 1;
  }
  return { core, seal, tool, agent, verify, copies };
}

describeOnEachStore("a call's long arguments", (newStore) => {
  test.each(["agent", "confirm", "passkey"])("are stored once, and read whole: %s", async (approval) => {
    const { core, seal, tool, agent, verify, copies } = await setUp(await newStore(), { approval });
    let state = await agent.invoke(ask(), thread());
    if (approval !== "agent") {
      const [{ id, args }] = await seal.pending();
      expect(args.content).toBe(CONTENT);
      await (approval === "confirm"
        ? seal.confirm(id, { user: "customer" })
        : (await testApprover(seal)).approve(id));
      state = await agent.invoke(resume(), thread());
    }
    const history = await collect(agent.getStateHistory(thread()));
    const replay = await agent.invoke(null, history.find(({ next }) => next.includes("tools")).config);
    expect([codes(state), codes(replay)]).toEqual([["ok"], ["ok"]]);
    expect(tool.runs).toMatchObject([{ content: CONTENT }]);

    const entries = (await collect(readLog(core.database, "thread"))).map(({ body }) => JSON.parse(body));
    const intents = entries.flatMap((entry) => entry.intent ?? entry.receipt?.intent ?? []);
    expect(intents.map(({ args }) => args)).toEqual(Array(approval === "agent" ? 1 : 2).fill(tool.runs[0]));
    expect(await verify()).toMatchObject({ receipts: 1 });
    expect(JSON.stringify(await seal.trace("thread"))).toContain(JSON.stringify(CONTENT));
    await core.activity.catchUp();
    expect(await copies()).toBe(1);
  });

  test.each([
    ["changed", () => run`update shared_args set json = replace(json, 'a.md', 'b.md')`],
    ["removed", () => run`delete from shared_args`],
  ])("fail the log's check, and do not run, once they are %s", async (_, damage) => {
    const { core, seal, tool, agent, verify } = await setUp(await newStore(), { approval: "confirm" });
    await agent.invoke(ask(), thread());
    await seal.confirm((await seal.pending())[0].id, { user: "customer" });
    await core.journal.commit(damage);
    await expect(verify()).rejects.toThrow("it was edited");
    expect(codes(await agent.invoke(resume(), thread()))).not.toContain("ok");
    expect(tool.runs).toEqual([]);
  });

  test("outlast their first record while the request waits, and go with the last row that names them", async () => {
    const store = await newStore();
    const { seal, tool, agent, verify, copies } = await setUp(store, {
      approval: "confirm",
      approvalTimeoutMs: 6 * DAY_MS,
    });
    await agent.invoke(ask(), thread());
    await sweep(store, 3);
    expect((await verify()).pruned).toBeGreaterThan(0);
    await seal.confirm((await seal.pending())[0].id, { user: "customer" });
    expect(codes(await agent.invoke(resume(), thread()))).toEqual(["ok"]);
    expect(tool.runs).toMatchObject([{ content: CONTENT }]);
    await sweep(store, 10);
    expect(await copies()).toBe(0);
  });
});
