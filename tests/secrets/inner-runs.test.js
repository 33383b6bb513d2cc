import { dispatchCustomEvent } from "@langchain/core/callbacks/dispatch";
import { RunnableLambda } from "@langchain/core/runnables";
import { tool } from "@langchain/core/tools";
import { RunCollectorCallbackHandler } from "@langchain/core/tracers/run_collector";
import { FakeStreamingLLM } from "@langchain/core/utils/testing";
import { interrupt, MemorySaver, START, StateGraph } from "@langchain/langgraph";
import { expect, test } from "vitest";
import { z } from "zod";
import { act, collect, eachWay, PASSKEY, WRITE } from "../langchain/way.js";
import { ask, openSeal, replies, resume, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { dump, homeText, VALUE } from "./support.js";

const echo = RunnableLambda.from((given) => given).withConfig({ runName: "inner" });
const failing = RunnableLambda.from(({ note }) => Promise.reject(new Error(note)));
const INNER_RUNS = {
  "a chain given the config": async (args, config) => (await echo.invoke(args, config)).note,
  "a chain that finds the config": async (args) => (await echo.invoke(args)).note,
  "a streamed chain": async (args) => (await collect(echo.stream(args)))[0].note,
  "a failing chain": (args) => failing.invoke(args).catch(({ message }) => message),
  "a streamed model": async ({ note }) =>
    (await collect(new FakeStreamingLLM({ sleep: 0 }).stream(note))).join(""),
  "a custom event": (args) => dispatchCustomEvent("inner", args).then(() => args.note),
};

eachWay(({ way }) => {
  function given(body) {
    const seal = openSeal(
      { tools: { act: { ...WRITE, secrets: { KEY: ["note"] } } } },
      { secrets: { KEY: VALUE } },
    );
    const handle = seal.handle("KEY");
    const checkpointer = new MemorySaver();
    const tools = [tool(body, { name: "act", description: "Acts.", schema: z.object({ note: z.string() }) })];
    return {
      seal,
      handle,
      checkpointer,
      agent: WAYS_IN[way]({ seal, tools, checkpointer, turns: act({ note: handle }) }),
    };
  }

  test.each(Object.entries(INNER_RUNS))(
    "%s has the value, and its callbacks the handle",
    async (_name, run) => {
      const { agent, handle } = given(async (args, config) => `same: ${(await run(args, config)) === VALUE}`);
      const tracer = new RunCollectorCallbackHandler();
      const events = await collect(
        agent.streamEvents(ask(), { ...thread(), version: "v2", callbacks: [tracer] }),
      );
      const [start, end] = ["on_tool_start", "on_tool_end"].map((kind) =>
        events.findIndex(({ event }) => event === kind),
      );
      const inner = events.slice(start + 1, end);
      expect(dump(events[end])).toContain("same: true");
      expect(dump(inner)).toContain(handle);
      expect(inner.filter(({ event }) => event.endsWith("_stream"))).toEqual([]);
      expect(dump([events, tracer.tracedRuns]).includes("kettle")).toBe(false);
    },
  );

  test.each([
    ["given the config", (graph, args, config) => graph.invoke(args, config)],
    ["that finds the config", (graph, args) => graph.invoke(args)],
  ])("a graph %s has the value, and its checkpoints and stream the handle", async (_name, run) => {
    const graph = new StateGraph(z.object({ note: z.string(), copy: z.string().optional() }))
      .addNode("repeat", ({ note }) => ({ copy: `again ${note}` }))
      .addEdge(START, "repeat")
      .compile();
    const { agent, handle, checkpointer } = given(
      async (args, config) => `same: ${(await run(graph, args, config)).copy === `again ${VALUE}`}`,
    );
    const streamMode = ["values", "updates", "debug"];
    const streamed = dump(await collect(agent.stream(ask(), { ...thread(), streamMode, subgraphs: true })));
    const saved = dump(await collect(checkpointer.list(thread())));
    for (const seen of [streamed, saved]) {
      expect(seen).toContain("same: true");
      expect(seen).toContain(`again ${handle}`);
      expect(seen.includes("kettle")).toBe(false);
    }
  });

  test("a tool's own interrupt shows the handle, and resumes with the value", async () => {
    const { seal, agent, handle, checkpointer } = given(
      (args) => `${interrupt(args)} ${args.note === VALUE}`,
    );
    const streamMode = ["updates", "tools", "debug"];
    const streamed = await collect(agent.stream(ask(), { ...thread(), streamMode }));
    expect(streamed.flatMap(([, chunk]) => chunk.__interrupt__ ?? [])).toMatchObject([
      { value: { note: handle } },
    ]);
    const saved = await collect(checkpointer.list(thread()));
    expect((dump([streamed, saved]) + homeText(seal)).includes("kettle")).toBe(false);
    expect(replies(await agent.invoke(resume("go"), thread()))[0].content).toContain("go true");
  });
});

test("an inner agent's approval link passes through its tool unchanged", async () => {
  const seal = openSeal({ tools: { act: PASSKEY, delegate: WRITE } });
  const inner = WAYS_IN.middleware({
    seal,
    tools: [spyTool("act")],
    turns: act({}),
    checkpointer: undefined,
  });
  const tools = [spyTool("delegate", undefined, (_, config) => inner.invoke(ask(), config))];
  const outer = WAYS_IN.middleware({ seal, tools, turns: [{ name: "delegate" }] });
  const state = await outer.invoke(ask(), thread());
  const [{ id, url }] = await seal.pending();
  expect(state.__interrupt__[0].value.callseal).toMatchObject({ id, url });
});
