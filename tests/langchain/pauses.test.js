import { randomUUID } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import { interrupt, MemorySaver } from "@langchain/langgraph";
import { testApprover } from "callseal/testing";
import { expect, test } from "vitest";
import { z } from "zod";
import {
  ask,
  auditLog,
  codes,
  openSeal,
  replies,
  resume,
  spyTool,
  thread,
  WAYS_IN,
} from "../support/agents.js";
import { PAUSES_SHOWN_OF_TWO } from "../support/oldest.js";
import { act, eachWay, PASSKEY, READ, WRITE } from "./way.js";

const asking = () => spyTool("act", undefined, () => `told ${interrupt("Which?")}`);
const questions = (state) => state.__interrupt__.map(({ value }) => value);

async function approveAll(seal) {
  const approver = await testApprover(seal);
  const requests = await seal.pending();
  for (const { id } of requests) await approver.approve(id);
  return requests;
}

eachWay(({ way, sealed }) => {
  /** An agent whose requests a person answers as they come: no to `{ n: 0 }`, yes to the rest. */
  async function attended(tools, turns, options) {
    const onApproval = ({ id, args }) => (args.n === 0 ? approver.reject(id) : approver.approve(id));
    const seal = openSeal({ tools: { act: PASSKEY, other: READ } }, { onApproval });
    const approver = await testApprover(seal);
    return { seal, agent: WAYS_IN[way]({ seal, tools, turns, ...options }) };
  }

  test("the interrupt suits Agent Chat UI and LangChain's own clients, and matches seal.pending", async () => {
    const { seal, agent } = sealed(PASSKEY, spyTool("act"), act({ n: 1 }));
    const state = await agent.invoke(ask(), thread());
    const [request] = await seal.pending();
    expect(request).toMatchObject({ tool: "act", args: { n: 1 }, thread: "thread" });
    expect(Date.parse(request.expiresAt)).toBeGreaterThan(Date.now());
    const actions = [{ name: "act", args: { n: 1 }, description: expect.stringContaining(request.url) }];
    expect(questions(state)).toEqual([
      {
        callseal: request,
        callIndex: 0,
        action_requests: actions,
        actionRequests: actions,
        review_configs: [{ action_name: "act", allowed_decisions: ["approve", "reject"] }],
        reviewConfigs: [{ actionName: "act", allowedDecisions: ["approve", "reject"] }],
      },
    ]);
    expect(JSON.stringify(state.messages)).not.toContain(request.id);
  });

  test.each([["reject"], [{ type: "reject" }], [{ decisions: [{ type: "reject" }] }]])(
    "the resume value %j rejects",
    async (value) => {
      const tool = spyTool("act");
      const { seal, agent } = sealed(PASSKEY, tool);
      await agent.invoke(ask(), thread());
      expect(codes(await agent.invoke(resume(value), thread()))).toEqual(["rejected"]);
      expect(tool.runs).toEqual([]);
      expect(await seal.pending()).toEqual([]);
    },
  );

  test("a call that wakes under a seal that never asked does not run", async () => {
    const tool = spyTool("act");
    const shared = { checkpointer: new MemorySaver() };
    await sealed(PASSKEY, tool, act({}), shared).agent.invoke(ask(), thread());
    const { seal, agent } = sealed(PASSKEY, tool, act({}), shared);
    expect(codes(await agent.invoke(resume(), thread()))).toEqual(["ledger_mismatch"]);
    expect(await seal.pending()).toEqual([]);
    expect(tool.runs).toEqual([]);
  });

  test("an abort reaches the running tool, and is not recorded as a refusal", async () => {
    const controller = new AbortController();
    let toolSignal;
    const tool = spyTool("act", undefined, (_, { signal }) => {
      toolSignal = signal;
      controller.abort();
    });
    const { seal, agent } = sealed(READ, tool);
    await expect(agent.invoke(ask(), { ...thread(), signal: controller.signal })).rejects.toThrow(/abort/i);
    expect(toolSignal.aborted).toBe(true);
    await setImmediate();
    const calls = (await auditLog(seal)).filter(({ kind }) => kind === "call");
    expect(calls.map(({ outcome }) => outcome)).toEqual(["failed"]);
  });

  test("a default that differs on each parse runs as the person saw it", async () => {
    const tool = spyTool("act", z.object({ key: z.string().default(randomUUID) }));
    const { seal, agent } = sealed(PASSKEY, tool);
    await agent.invoke(ask(), thread());
    const [{ args }] = await approveAll(seal);
    await agent.invoke(resume(), thread());
    expect(tool.runs).toEqual([args]);
  });

  test("a tool's own interrupt gets its answer", async () => {
    const { agent } = sealed(WRITE, asking());
    expect(questions(await agent.invoke(ask(), thread()))).toEqual(["Which?"]);
    expect(replies(await agent.invoke(resume("blue"), thread()))).toMatchObject([{ content: "told blue" }]);
  });

  test("after a passkey pause, a tool's own interrupt gets none of the wake-ups", async () => {
    const { seal, agent } = sealed(PASSKEY, asking());
    await agent.invoke(ask(), thread());
    await agent.invoke(resume("too early"), thread());
    await approveAll(seal);
    expect(questions(await agent.invoke(resume(), thread()))).toEqual(["Which?"]);
    expect(replies(await agent.invoke(resume("reject"), thread()))).toMatchObject([
      { content: "told reject" },
    ]);
  });

  test("parallel calls each pause with their own interrupt, and a finished read does not run again", async () => {
    const [tool, other] = [spyTool("act"), spyTool("other")];
    const { seal, agent } = await attended(
      [tool, other],
      [[...act({ n: 1 }, { n: 2 })[0], { name: "other" }]],
    );
    const paused = await agent.invoke(ask(), thread());
    expect(new Set(paused.__interrupt__.map(({ id }) => id)).size).toBe(
      way === "toolNode" ? PAUSES_SHOWN_OF_TWO : 2,
    );
    const wakeAll = Object.fromEntries(paused.__interrupt__.map(({ id }) => [id, "wake"]));
    expect(codes(await seal.run(agent, resume(wakeAll), thread()))).toEqual(["ok", "ok", "ok"]);
    expect([tool.runs.length, other.runs.length]).toEqual([2, 1]);
  });

  test.each([
    ["a checkpointer", {}],
    ["no checkpointer", { checkpointer: undefined }],
  ])("seal.run sees several answers through with %s, and keeps the context", async (_, options) => {
    const tool = spyTool("act", undefined, ({ n }, { context }) => `${context.user} ${n}`);
    const { seal, agent } = await attended(
      [tool],
      [...act({ n: 1 }, { n: 0 }, { n: 2 }), ...act({ n: 3 })],
      options,
    );
    const state = await seal.run(agent, ask(), { ...thread(), context: { user: "ada" } });
    expect(
      replies(state)
        .map(({ content }) => content)
        .sort(),
    ).toEqual([expect.stringContaining("[rejected]"), "ada 1", "ada 2", "ada 3"]);
    expect(state.__interrupt__).toBeUndefined();
  });

  test("seal.run leaves another's interrupt to the caller", async () => {
    const tool = spyTool("act");
    const other = spyTool("other", undefined, () => `told ${interrupt("Which?")}`);
    const { seal, agent } = await attended([tool, other], [[{ name: "other" }, { name: "act" }]]);
    expect(questions(await seal.run(agent, ask(), thread()))).toEqual(["Which?"]);
    const state = await seal.run(agent, resume("blue"), thread());
    expect(
      replies(state)
        .map(({ content }) => content)
        .sort(),
    ).toEqual(["ok", "told blue"]);
    expect(tool.runs).toHaveLength(1);
  });

  test("seal.run sees through the approvals of subagents that run in parallel", async () => {
    const tool = spyTool("act");
    const delegate = spyTool("other", undefined, async (args, config) => {
      const subagent = WAYS_IN[way]({ seal, tools: [tool], turns: act(args), checkpointer: undefined });
      return codes(await subagent.invoke(ask(), config)).join();
    });
    const { seal, agent } = await attended([delegate], [[0, 1].map((n) => ({ name: "other", args: { n } }))]);
    const state = await seal.run(agent, ask(), thread());
    expect(
      replies(state)
        .map(({ content }) => content)
        .sort(),
    ).toEqual(["ok", "rejected"]);
    expect(tool.runs).toEqual([{ n: 1 }]);
  });

  test("seal.run goes on from a given checkpoint", async () => {
    const tool = spyTool("act");
    const { seal, agent } = await attended([tool], [...act({ n: 1 }), ...act({ n: 2 })]);
    await agent.invoke(ask(), thread());
    const { config } = await (agent.graph ?? agent).getState(thread());
    expect(codes(await seal.run(agent, resume(), config))).toEqual(["ok", "ok"]);
    expect(tool.runs).toEqual([{ n: 1 }, { n: 2 }]);
  }, 5000);

  test("an aborted seal.run stops waiting, and the request can still be approved", async () => {
    const { seal, agent } = sealed(PASSKEY, spyTool("act"));
    const controller = new AbortController();
    const abortOncePaused = {
      invoke: (...parts) => agent.invoke(...parts).finally(() => controller.abort()),
    };
    const running = seal.run(abortOncePaused, ask(), { ...thread(), signal: controller.signal });
    await expect(running).rejects.toMatchObject({ name: "AbortError" });
    await approveAll(seal);
    expect(codes(await seal.run(agent, resume(), thread()))).toEqual(["ok"]);
  }, 5000);
});
