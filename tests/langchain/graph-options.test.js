import { awaitAllCallbacks } from "@langchain/core/callbacks/promises";
import { AIMessage } from "@langchain/core/messages";
import { RunnableLambda } from "@langchain/core/runnables";
import { LangChainTracer } from "@langchain/core/tracers/tracer_langchain";
import { END, MemorySaver, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { createReactAgent, ToolNode } from "@langchain/langgraph/prebuilt";
import { InMemoryCache } from "@langchain/langgraph-checkpoint";
import { createSecuredDeepAgent } from "callseal/deepagents";
import { scriptedModel, testApprover } from "callseal/testing";
import { describe, expect, test } from "vitest";
import { ask, codes, openSeal, resume, spyTool, thread } from "../support/agents.js";
import { PAUSES_SHOWN_OF_TWO } from "../support/oldest.js";
import { asBare, BOTH, KEY, TRUSTED, texts, UNCONFINED } from "./as-bare.js";

const secrets = { K: KEY };
const POLICY = { look: TRUSTED, act: UNCONFINED };
const look = { name: "look" };
const act = { name: "act" };

function graphOf(node, options, compile = {}) {
  return new StateGraph(MessagesAnnotation)
    .addNode("tools", node, options)
    .addEdge(START, "tools")
    .addEdge("tools", END)
    .compile({ checkpointer: new MemorySaver(), ...compile });
}
const asking = (...names) => ({
  messages: [
    new AIMessage({
      id: "m",
      content: "",
      tool_calls: names.map((name, at) => ({ name, args: {}, id: `c${at}` })),
    }),
  ],
});

describe.each([[["act"]], [["act", "look"]]])("node policies %j", (names) => {
  test("retryPolicy after a failure in the node runs a side effect once", async () => {
    const tools = [spyTool("act"), spyTool("look")];
    const node = openSeal({ tools: POLICY }).toolNode(tools);
    let attempts = 0;
    const flaky = async (state, config) => {
      const update = await node(state, config);
      if (++attempts === 1) throw new Error("Flaky.");
      return update;
    };
    const state = await graphOf(flaky, {
      retryPolicy: { initialInterval: 1, jitter: false, logWarning: false },
    }).invoke(asking(...names), thread());
    expect([tools[0].runs.length, texts(state)]).toEqual([1, names.map(() => "ok")]);
  });
  test("a pause passes through retryPolicy and cachePolicy", async () => {
    const tools = [spyTool("act"), spyTool("look")];
    const seal = openSeal({ tools: { ...POLICY, act: { risk: "destructive" } } });
    const graph = graphOf(
      seal.toolNode(tools),
      { retryPolicy: { initialInterval: 1 }, cachePolicy: {} },
      { cache: new InMemoryCache() },
    );
    expect((await graph.invoke(asking(...names), thread())).__interrupt__).toHaveLength(1);
    await (await testApprover(seal)).approve((await seal.pending())[0].id);
    expect(codes(await graph.invoke(resume(), thread()))).toEqual(names.map(() => "ok"));
    expect(tools[0].runs).toHaveLength(1);
  });
  test("cachePolicy works as with ToolNode", async () => {
    const play = async (nodeOf) => {
      const tools = [spyTool("act"), spyTool("look")];
      const graph = graphOf(nodeOf(tools), { cachePolicy: {} }, { cache: new InMemoryCache() });
      await graph.invoke(asking(...names), thread("a"));
      return [texts(await graph.invoke(asking(...names), thread("b"))), tools[0].runs];
    };
    expect(await play((t) => openSeal({ tools: POLICY }).toolNode(t))).toEqual(
      await play((t) => new ToolNode(t)),
    );
  });
});

describe.each(BOTH)("%s: a tracer sees the runs of a bare agent", (way) => {
  test.each([
    ["with one call", [look], false],
    ["with two calls", [[look, act]], false],
    ["with a secret", [look], true],
  ])("%s", (_, turns, secret) =>
    asBare(
      way,
      secret ? { look: { ...TRUSTED, secrets: { K: ["key"] } } } : POLICY,
      async (make, seal) => {
        const runs = new Map();
        const client = {
          createRun: async (run) => void runs.set(run.id, { ...run }),
          updateRun: async (id, run) =>
            void Object.assign(runs.get(id) ?? {}, { ended: true, error: run.error }),
        };
        const inner = RunnableLambda.from(() => "ok").withConfig({ runName: "inner" });
        const tools = ["look", "act"].map((name) => spyTool(name, undefined, (args) => inner.invoke(args)));
        await make({
          tools,
          turns: secret ? [{ name: "look", args: { key: seal?.handle("K") ?? "x" } }] : turns,
        }).invoke(ask(), { ...thread(), callbacks: [new LangChainTracer({ client })] });
        await awaitAllCallbacks();
        expect(JSON.stringify([...runs.values()].map(({ inputs }) => inputs))).not.toContain(KEY);
        const path = (run) =>
          (run.parent_run_id
            ? `${runs.has(run.parent_run_id) ? path(runs.get(run.parent_run_id)) : "LOST"} > `
            : "") + run.name;
        return [...runs.values()]
          .map((run) => `${path(run)} ${run.ended} ${run.error} ${run.dotted_order.split(".").length}`)
          .filter((line) => !/callseal_tools( > (call|__start__.*))? true/.test(line))
          .sort();
      },
      secret ? { secrets } : {},
    ),
  );
});

test.each(["v1", "v2"])("createReactAgent %s takes a tool node", async (version) => {
  const tools = [spyTool("look"), spyTool("act")];
  const seal = openSeal({ tools: { look: TRUSTED } });
  const agent = createReactAgent({
    llm: scriptedModel([[look, act]]),
    tools: seal.toolNode(tools),
    version,
    checkpointer: new MemorySaver(),
  });
  expect(codes(await agent.invoke(ask(), thread()))).toEqual(["ok", "no_policy"]);
});

test.each(["v1", "v2"])("createReactAgent %s pauses two calls, and runs each once", async (version) => {
  const tools = [spyTool("look"), spyTool("act")];
  const seal = openSeal({ tools: { "*": { risk: "destructive" } } });
  const agent = createReactAgent({
    llm: scriptedModel([[look, act]]),
    tools: seal.toolNode(tools),
    version,
    checkpointer: new MemorySaver(),
  });
  expect((await agent.invoke(ask(), thread())).__interrupt__).toHaveLength(
    version === "v1" ? PAUSES_SHOWN_OF_TWO : 2,
  );
  const approver = await testApprover(seal);
  for (const { id } of await seal.pending()) await approver.approve(id);
  expect(codes(await agent.invoke(resume(), thread()))).toEqual(["ok", "ok"]);
  expect(tools.map(({ runs }) => runs.length)).toEqual([1, 1]);
});

test("a subagent from createReactAgent and seal.toolNode is taken as guarded", async () => {
  const seal = openSeal({ tools: POLICY });
  const tools = [spyTool("look")];
  const runnable = createReactAgent({ llm: scriptedModel([look]), tools: seal.toolNode(tools) });
  const model = scriptedModel([{ name: "task", args: { subagent_type: "s", description: "Look." } }]);
  await createSecuredDeepAgent({
    seal,
    model,
    subagents: [{ name: "s", description: "s", runnable }],
  }).invoke(ask());
  expect(tools[0].runs).toHaveLength(1);
});

test("observe mode leaves a deep agent's search whole", async () => {
  const read_file = { risk: "read", allow: { file_path: { glob: "/open/**" } } };
  const seal = openSeal({ tools: { read_file } }, { mode: "observe" });
  const model = scriptedModel([
    { name: "write_file", args: { file_path: "/a", content: "word" } },
    { name: "grep", args: { pattern: "word" } },
  ]);
  expect(texts(await createSecuredDeepAgent({ seal, model }).invoke(ask()))[1]).toContain("/a");
});
