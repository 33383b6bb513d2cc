import { setTimeout as sleep } from "node:timers/promises";
import { interrupt, MemorySaver } from "@langchain/langgraph";
import { createCrew } from "callseal/crew";
import { createSecuredDeepAgent } from "callseal/deepagents";
import { scriptedModel, testApprover } from "callseal/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { ask, auditLog, codes, openSeal, replies, resume, spyTool, WAYS_IN } from "../support/agents.js";
import { PAUSES_SHOWN_OF_TWO } from "../support/oldest.js";
import { openService } from "../support/service.js";
import { as, awaited, bank, fromContext, PASSKEY, pay } from "./bank.js";

const WAYS = {
  ...WAYS_IN,
  "a deep agent's subagent": ({ seal, tools, turns }) =>
    createSecuredDeepAgent({
      seal,
      tools,
      model: scriptedModel([{ name: "task", args: { subagent_type: "clerk", description: "Pay." } }]),
      subagents: [{ name: "clerk", description: "Pays.", systemPrompt: "Pay.", model: scriptedModel(turns) }],
      checkpointer: new MemorySaver(),
    }),
  "a crew": ({ seal, tools, turns }) =>
    createCrew({
      seal,
      agents: { clerk: { role: "Clerk", goal: "Pay.", model: scriptedModel(turns), tools } },
      tasks: { pay: { agent: "clerk", description: "Pay." } },
      checkpointer: new MemorySaver(),
    }),
};

describe.each(Object.entries(WAYS))("through %s", (_name, way) => {
  test.each([[[pay(1)]], [[pay(1), pay(2)]]].slice(0, PAUSES_SHOWN_OF_TWO))(
    "another user or none cannot wake or reject %j",
    async (calls) => {
      const { seal, agent, runs } = bank(PASSKEY, [calls], { way });
      const paused = await agent.invoke(ask(), as("ada"));
      const ids = awaited(paused).sort();
      expect(await seal.pending()).toMatchObject(calls.map(() => ({ user: "ada" })));
      const byId = Object.fromEntries(paused.__interrupt__.map(({ id }) => [id, "reject"]));
      for (const [value, user] of [[byId, "eve"], ["reject"], ["reject", "eve"]])
        expect(awaited(await agent.invoke(resume(value), as(user))).sort()).toEqual(ids);
      // This wake-up brings no value, so LangGraph offers the last one again.
      expect(awaited(await agent.invoke(null, as("ada"))).sort()).toEqual(ids);

      const approver = await testApprover(seal);
      for (const id of ids) await approver.approve(id);
      expect(awaited(await agent.invoke(resume("reject"), as("eve"))).sort()).toEqual(ids);
      expect(runs).toEqual([]);
      expect(awaited(await seal.run(agent, null, as("ada")))).toEqual([]);
      expect(runs).toHaveLength(calls.length);
    },
  );

  test("nor can they when the graph saves only at exit", async () => {
    const { seal, agent, runs } = bank(PASSKEY, [pay()], { way });
    const atExit = (user) => as(user, { durability: "exit" });
    const ids = awaited(await agent.invoke(ask(), atExit("ada")));
    await agent.invoke(resume("reject"), atExit("eve"));
    expect(awaited(await agent.invoke(null, atExit("ada")))).toEqual(ids);
    await agent.invoke(resume("reject"), atExit("eve"));
    expect(awaited(await agent.invoke(resume("reject"), atExit("ada")))).toEqual([]);
    expect([runs, await seal.pending()]).toEqual([[], []]);
  });

  test("seal.run carries the user past each approval", async () => {
    const onApproval = ({ id }) => void approver.approve(id);
    const { seal, agent, runs } = bank(PASSKEY, [pay(1), pay(2)], { way, onApproval });
    const approver = await testApprover(seal);
    await seal.run(agent, ask(), as("ada"));
    expect(runs).toEqual([{ amount: 1 }, { amount: 2 }]);
  });
});

test("the call's own user can still reject it after another has tried", async () => {
  const { agent } = bank(PASSKEY, [pay()]);
  await agent.invoke(ask(), as("ada"));
  await agent.invoke(resume("reject"), as("eve"));
  expect(codes(await agent.invoke(resume("reject"), as("ada")))).toEqual(["rejected"]);
});

test("a resume value is spent even if the checkpointer saves it late", async () => {
  class Slow extends MemorySaver {
    async putWrites(config, writes, task) {
      if (writes.some(([, value]) => value === "reject")) await sleep(100);
      return super.putWrites(config, writes, task);
    }
  }
  const { agent } = bank(PASSKEY, [pay()], { checkpointer: new Slow() });
  const ids = awaited(await agent.invoke(ask(), as("ada")));
  await agent.invoke(resume("reject"), as("eve"));
  expect(awaited(await agent.invoke(null, as("ada")))).toEqual(ids);
});

test("a value that is saved only at exit does not reach a resume by id", async () => {
  const { seal, agent } = bank(PASSKEY, [pay()]);
  const atExit = { durability: "exit" };
  const [{ id, value }] = (await agent.invoke(ask(), as("ada", atExit))).__interrupt__;
  await (await testApprover(seal)).approve(value.callseal.id);
  await agent.invoke(resume("reject"), as("eve", atExit));
  expect(codes(await agent.invoke(resume({ [id]: "wake" }), as("ada", atExit)))).toEqual(["ok"]);
});

test("a fork of the paused checkpoint stays paused too", async () => {
  const { agent } = bank(PASSKEY, [pay()], { way: WAYS_IN.toolNode });
  const ids = awaited(await agent.invoke(ask(), as("ada")));
  await agent.updateState(as(), { messages: [] }, "model");
  expect(awaited(await agent.invoke(resume("reject"), as("eve")))).toEqual(ids);
  expect(awaited(await agent.invoke(null, as("ada")))).toEqual(ids);
});

test("seal.run under another user gives back the paused state", async () => {
  const { seal, agent, runs } = bank(PASSKEY, [pay()]);
  const ids = awaited(await agent.invoke(ask(), as("ada")));
  await (await testApprover(seal)).approve(ids[0]);
  expect(awaited(await seal.run(agent, resume(), as("eve")))).toEqual(ids);
  expect(runs).toEqual([]);
});

test.each(["read", "write"])("only its user answers a %s tool's own interrupt", async (risk) => {
  const { agent } = bank({ risk }, [pay()], { body: () => `${interrupt("First?")} ${interrupt("Second?")}` });
  await agent.invoke(ask(), as("ada"));
  for (const question of ["First?", "Second?"]) {
    for (const user of [undefined, "eve"])
      expect(awaited(await agent.invoke(resume("no"), as(user)))).toEqual([question]);
    expect(awaited(await agent.invoke(null, as("ada")))).toEqual([question]);
    await agent.invoke(resume("yes"), as("ada"));
  }
  expect(replies((await agent.graph.getState(as())).values)[0].text).toContain("yes yes");
});

test.each(["embedded", "shared"])(
  "a replay under another user gets nothing from the %s service",
  async (kind) => {
    const service = kind === "shared" ? await openService() : undefined;
    const { agent, runs } = bank({ risk: "write" }, [pay()], { way: WAYS_IN.toolNode, service });
    await agent.invoke(ask(), as("ada"));
    let before;
    for await (const { next, config } of agent.getStateHistory(as()))
      if (next[0] === "tools") before = config;
    const replay = (user) => agent.invoke(null, as(user, before));
    for (const [user, code] of [
      ["eve", "other_user"],
      [undefined, "no_user"],
    ]) {
      const state = await replay(user);
      expect(codes(state)).toEqual([code]);
      expect(replies(state)[0].text).not.toContain("Paid");
    }
    expect(replies(await replay("ada"))[0].text).toContain("Paid.");
    expect(runs).toHaveLength(1);
  },
);

test("a request from before the seal had users carries on under one", async () => {
  const checkpointer = new MemorySaver();
  const earlier = bank(PASSKEY, [pay()], { checkpointer, user: undefined });
  const [id] = awaited(await earlier.agent.invoke(ask(), as()));
  await (await testApprover(earlier.seal)).approve(id);
  const { agent } = bank(PASSKEY, [pay()], { checkpointer, home: earlier.seal.home });
  expect(awaited(await agent.invoke(resume(), as()))).toEqual([id]);
  expect(codes(await agent.invoke(resume(), as("ada")))).toEqual(["ok"]);
});

describe("user()", () => {
  test.each(Object.entries(WAYS_IN))(
    "may be async, and cannot reach the state through %s",
    async (_name, way) => {
      const configs = [];
      const user = async (config) => ({ id: `user-${configs.push(config)}` });
      const { agent } = bank({ risk: "read" }, [[pay(1), pay(2)]], { way, user });
      expect(codes(await agent.invoke(ask("Swordfish."), as("ada")))).toEqual(["ok", "ok"]);
      for (const { configurable, ...rest } of configs) {
        expect(rest).toEqual({ context: { user: { id: "ada" } } });
        expect(configurable.thread_id).toBe("thread");
        expect(Object.keys(configurable).filter((key) => key.startsWith("__"))).toEqual([]);
        expect(JSON.stringify(configurable)).not.toContain("Swordfish");
      }
    },
  );

  test.each([
    [() => Promise.reject(new Error("sessions-db is down")), "sessions-db is down", 0],
    [() => ({ id: 7 }), "String(id)", 1],
    [() => "ada", "Give { id }", 1],
  ])("that fails has its cause logged, and kept from the model (%#)", async (user, cause, warnings) => {
    const stderr = vi.spyOn(process.stderr, "write").mockReturnValue(true);
    onTestFinished(() => stderr.mockRestore());
    const { seal, agent } = bank({ risk: "read" }, [pay(), pay()], { user });
    const state = await agent.invoke(ask(), as());
    expect(codes(state)).toEqual(["no_user", "no_user"]);
    expect(JSON.stringify(state)).not.toContain(cause);
    expect(stderr.mock.calls.filter(([line]) => line.includes(cause))).toHaveLength(warnings);
    expect((await auditLog(seal)).find(({ kind }) => kind === "call").causes[0]).toContain(cause);
  });
});

describe("each user has their own", () => {
  /** One thread, in which each turn of calls is made for the user who is named. */
  function shared(policy, tools) {
    const seal = openSeal({ tools: policy }, { user: fromContext });
    const say = (user, call) => WAYS_IN.middleware({ seal, tools, turns: [call] }).invoke(ask(), as(user));
    return { seal, say };
  }

  test("cache", async () => {
    const balance = spyTool("balance");
    const { say } = shared({ balance: { risk: "read", cache: true } }, [balance]);
    for (const user of ["ada", "ada", "eve", "eve"]) await say(user, { name: "balance" });
    expect(balance.runs).toHaveLength(2);
  });

  test("grants", async () => {
    const policy = {
      pay: { risk: "write", approval: "passkey", afterUntrusted: "allow", grant: { calls: 5, minutes: 5 } },
    };
    const { seal, say } = shared(policy, [spyTool("pay")]);
    await (await testApprover(seal)).grant(awaited(await say("ada", pay()))[0]);
    expect(awaited(await say("eve", pay()))).toHaveLength(1);
    expect(codes(await say("ada", pay()))).toEqual(["ok"]);
  });

  test("masks", async () => {
    const key = `sk-${"a1B2c3D4e5".repeat(4)}`;
    const config = spyTool("config", z.object({ text: z.string() }), () => `api_key=${key}`);
    const { say } = shared({ config: { risk: "read" } }, [config]);
    const call = (text) => ({ name: "config", args: { text } });
    const [mask] = replies(await say("ada", call("")))
      .at(-1)
      .text.match(/(?<=api_key=)\S+/);
    expect(codes(await say("eve", call(mask)))).toEqual(["secret_refused"]);
    await say("ada", call(mask));
    expect(config.runs.map(({ text }) => text)).toEqual(["", key]);
  });
});
