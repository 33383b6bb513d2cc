import {
  Command,
  interrupt,
  MemorySaver,
  MessagesAnnotation,
  START,
  StateGraph,
  task,
} from "@langchain/langgraph";
import { expect, test } from "vitest";
import { ask, BARE, codes, openSeal, replies, resume, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { CountingSaver } from "../support/counting-saver.js";
import { ON_OLDEST } from "../support/oldest.js";
import { act, collect, eachWay, READ, WRITE, wayIn } from "./way.js";

const CONFIRM = { ...WRITE, approval: "confirm" };
const numbered = (count) => Array.from({ length: count }, (_, n) => ({ n }));
const texts = (state) => replies(state).map(({ text }) => text);
const awaited = (state) => (state.__interrupt__ ?? []).map(({ value }) => value.callseal.args.n).sort();

async function requestFor(seal, n) {
  return (await seal.pending()).find(({ args }) => args.n === n).id;
}

eachWay(({ way, sealed }) => {
  const showsOnePause = ON_OLDEST && way === "toolNode";

  test.each([
    ["a wake-up for all", "async", () => "wake"],
    ["a wake-up for all", "exit", () => "wake"],
    ["a wake-up by id", "sync", (id) => ({ [id]: "wake" })],
  ])("answers one by one, each with %s, cost a few writes each (%s)", async (_, durability, valueFor) => {
    const [calls, tool, checkpointer] = [12, spyTool("act"), new CountingSaver()];
    const { seal, agent } = sealed(CONFIRM, tool, act(...numbered(calls)), { checkpointer });
    const config = { ...thread(), durability };
    let state = await agent.invoke(ask(), config);
    for (let left = calls; left > 0; left--) {
      expect([state.__interrupt__.length, tool.runs.length]).toEqual([
        showsOnePause ? 1 : left,
        calls - left,
      ]);
      const { id, value } = state.__interrupt__[state.__interrupt__.length >> 1];
      await seal.confirm(value.callseal.id);
      state = await agent.invoke(resume(valueFor(id)), config);
    }
    expect(codes(state)).toEqual(Array(calls).fill("ok"));
    expect(tool.runs.toSorted((a, b) => a.n - b.n)).toEqual(numbered(calls));
    // At exit, the oldest LangGraph writes every task again.
    if (!ON_OLDEST || durability !== "exit") expect(checkpointer.count).toBeLessThan(4 * calls + 15);
  });

  test("an unanswered call stays in the thread's state, and a later rejection stops it", async () => {
    const tool = spyTool("act");
    const { seal, agent } = sealed(CONFIRM, tool, act(...numbered(3)));
    await agent.invoke(ask(), thread());
    await seal.confirm(await requestFor(seal, 1));
    const state = await agent.invoke(resume(), thread());
    expect(awaited(state)).toEqual(showsOnePause ? [2] : [0, 2]);
    const { tasks } = await (agent.graph ?? agent).getState(thread());
    expect(tasks.flatMap(({ interrupts }) => interrupts)).toEqual(
      expect.arrayContaining(state.__interrupt__),
    );

    await seal.confirm(await requestFor(seal, 0));
    const decisions = [{ type: "approve" }, { type: "reject" }];
    const ended = await agent.invoke(resume({ decisions }), thread());
    expect(codes(ended).sort()).toEqual(["ok", "ok", "rejected"]);
    expect(tool.runs).toEqual([{ n: 1 }, { n: 0 }]);
  });

  test("a rejection by id stops its own call, beside one that was answered", async () => {
    const tool = spyTool("act");
    const { seal, agent } = sealed(CONFIRM, tool, act(...numbered(3)));
    const { id } = (await agent.invoke(ask(), thread())).__interrupt__.find(
      ({ value }) => value.callIndex === 2,
    );
    await seal.confirm(await requestFor(seal, 0));
    expect(awaited(await agent.invoke(resume({ [id]: "reject" }), thread()))).toEqual([1]);
    expect(await seal.pending()).toMatchObject([{ args: { n: 1 } }]);
    expect(tool.runs).toEqual([{ n: 0 }]);
  });

  test("resumes that race, and a replay of each checkpoint, run each call once", async () => {
    const tool = spyTool("act");
    const { seal, agent } = sealed(CONFIRM, tool, act(...numbered(3)));
    const graph = agent.graph ?? agent;
    await agent.invoke(ask(), thread());
    for (const n of [2, 0, 1]) {
      await seal.confirm(await requestFor(seal, n));
      await Promise.all([1, 2].map(() => agent.invoke(resume(), thread())));
    }
    const history = await collect(graph.getStateHistory(thread()));
    for (const { config } of history.filter(({ next }) => next.includes("tools")))
      expect(codes(await graph.invoke(null, config))).toEqual(["ok", "ok", "ok"]);
    expect(tool.runs).toEqual([{ n: 2 }, { n: 0 }, { n: 1 }]);
  });

  test("each tool's own interrupts get their own answers", async () => {
    const tool = spyTool("act", undefined, ({ n }) => `${n}: ${interrupt(`${n}a`)} ${interrupt(`${n}b`)}`);
    const { agent } = sealed(READ, tool, act(...numbered(2)));
    let state = await agent.invoke(ask(), thread());
    for (const question of showsOnePause ? ["1a", "1b", "0a", "0b"] : ["1a", "0a", "0b", "1b"]) {
      const { id } = state.__interrupt__.find(({ value }) => value === question);
      state = await agent.invoke(resume({ [id]: question.toUpperCase() }), thread());
    }
    expect(texts(state).sort()).toEqual(["0: 0A 0B", "1: 1A 1B"]);
  });

  test("each tool gets its own task()'s result after a resume", async () => {
    const worked = [];
    const work = task("work", (n) => worked.push(n) && `work ${n}`);
    const tool = spyTool(
      "act",
      undefined,
      async ({ n }) => `${await work(n)}${n === 1 ? interrupt("?") : ""}`,
    );
    const { agent } = sealed(READ, tool, act(...numbered(2)));
    await agent.invoke(ask(), thread());
    expect(texts(await agent.invoke(resume("!"), thread())).sort()).toEqual(["work 0", "work 1!"]);
    expect(worked.sort()).toEqual([0, 1]);
  });
});

test("toolNode saves no more for 20 parallel calls than for one, and takes ToolNode's steps", async () => {
  const saved = async (build, calls) => {
    const checkpointer = new CountingSaver();
    const [seal, turns] = [openSeal({ tools: { act: WRITE } }), act(...numbered(calls))];
    const graph = build({
      ...(build === WAYS_IN.toolNode && { seal }),
      tools: [spyTool("act")],
      turns,
      checkpointer,
    });
    expect(codes(await graph.invoke(ask(), thread()))).toEqual(Array(calls).fill("ok"));
    const steps = (await collect(checkpointer.list(thread()))).filter(
      ({ metadata }) => !metadata.callseal_ledger,
    );
    return { writes: checkpointer.count, steps: steps.length };
  };
  const many = await saved(WAYS_IN.toolNode, 20);
  expect(many).toEqual(await saved(WAYS_IN.toolNode, 1));
  expect(many.steps).toBe((await saved(BARE.toolNode, 20)).steps);
});

test("toolNode gives no saved result to another call that a resume puts in its place", async () => {
  const tool = spyTool("act", undefined, ({ n }) => (n === 1 ? interrupt("?") : `read ${n}`));
  const { agent } = wayIn("toolNode").sealed(READ, tool, act(...numbered(2)));
  const { id, tool_calls: asked } = (await agent.invoke(ask(), thread())).messages.at(-1);
  const tool_calls = [{ ...asked[0], id: "another", args: { n: 7 } }, asked[1]];
  const update = { messages: [{ role: "assistant", id, content: "", tool_calls }] };
  expect(texts(await agent.invoke(new Command({ resume: "told", update }), thread()))).toEqual([
    "read 7",
    "told",
  ]);
});

test("toolNode's calls do not ask again when their node pauses after them", async () => {
  const tool = spyTool("act", undefined, ({ n }) => (n === 1 ? interrupt("tool") : "read"));
  const tools = openSeal({ tools: { act: READ } }).toolNode([tool]);
  const graph = new StateGraph(MessagesAnnotation)
    .addNode("reviewed", async (state, config) => {
      const update = await tools(state, config);
      interrupt("review");
      return update;
    })
    .addEdge(START, "reviewed")
    .compile({ checkpointer: new MemorySaver() });
  const tool_calls = numbered(2).map((args) => ({ id: `call${args.n}`, name: "act", args }));
  let state = await graph.invoke({ messages: [{ role: "assistant", content: "", tool_calls }] }, thread());
  for (const question of ["tool", "review"]) {
    const [{ id, value }] = state.__interrupt__;
    expect(value).toBe(question);
    state = await graph.invoke(resume({ [id]: "told" }), thread());
  }
  expect(texts(state)).toEqual(["read", "told"]);
});

test("toolNode asks about the new arguments of a waiting call that a resume rewrites", async () => {
  const { seal, agent } = wayIn("toolNode").sealed(CONFIRM, spyTool("act"), act(...numbered(2)));
  const { id, tool_calls: asked } = (await agent.invoke(ask(), thread())).messages.at(-1);
  await seal.confirm(await requestFor(seal, 0));
  const tool_calls = [asked[0], { ...asked[1], args: { n: 7 } }];
  const update = { messages: [{ role: "assistant", id, content: "", tool_calls }] };
  expect(awaited(await agent.invoke(new Command({ resume: "wake", update }), thread()))).toEqual([7]);
});

test("toolNode matches no decision to a call that a resume has replied to", async () => {
  const tool = spyTool("act");
  const { seal, agent } = wayIn("toolNode").sealed(CONFIRM, tool, act(...numbered(3)));
  const [first] = (await agent.invoke(ask(), thread())).messages.at(-1).tool_calls;
  const update = { messages: [{ role: "tool", tool_call_id: first.id, content: "Skipped." }] };
  await agent.invoke(new Command({ resume: "wake", update }), thread());
  await seal.confirm(await requestFor(seal, 1));
  await agent.invoke(resume({ decisions: [{ type: "approve" }, { type: "reject" }] }), thread());
  expect(tool.runs).toEqual([{ n: 1 }]);
});
