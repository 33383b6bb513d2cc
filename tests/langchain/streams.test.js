import { getCurrentTaskInput, InMemoryStore } from "@langchain/langgraph";
import { scriptedModel } from "callseal/testing";
import { describe, expect, test } from "vitest";
import { ask, spyTool, thread } from "../support/agents.js";
import { act, collect, eachWay, PASSKEY, READ, WRITE } from "./way.js";

const chatty = () =>
  spyTool("act", undefined, async function* ({ n }, config) {
    config.writer({ progress: n });
    await scriptedModel([`inner ${n}`]).invoke("Go.", config);
    yield `chunk ${n}`;
    if (n === 0) throw new Error("Broken.");
    return `result ${n}`;
  });

// Older versions of LangChain give their own reply to an exception no status.
const failed = (message) => message?.status === "error" || /fix your mistakes\.$/.test(message?.content);
const said = (message) => (failed(message) ? "error" : message?.content);
const SUMMARIES = {
  messages: ([message, metadata]) => [message.type, said(message), metadata.langgraph_node],
  updates: (update) => Object.entries(update).map(([node, { messages }]) => [node, messages.map(said)]),
  values: ({ messages }) => messages.map(said),
  custom: (chunk) => chunk,
  tools: ({ event, name, toolCallId, data, output }) => [event, name, toolCallId, data, said(output)],
};
const sorted = (items) => items.map((item) => JSON.stringify(item)).sort();

eachWay(({ sealed, bare }) => {
  describe.each([
    ["one call", act({ n: 1 })],
    ["parallel calls, one failing", act({ n: 0 }, { n: 1 }, { n: 2 })],
  ])("%s", (_, turns) => {
    async function expectSameAsBare(observe) {
      const options = { store: new InMemoryStore() };
      const expected = sorted(await observe((tool = chatty()) => bare(tool, turns, options)));
      expect(expected).not.toEqual([]);
      expect(sorted(await observe((tool = chatty()) => sealed(WRITE, tool, turns, options).agent))).toEqual(
        expected,
      );
    }

    test.each(Object.keys(SUMMARIES))("streams %s as a bare agent does", (streamMode) =>
      expectSameAsBare(async (build) =>
        (await collect(build().stream(ask(), { ...thread(), streamMode }))).map(SUMMARIES[streamMode]),
      ),
    );

    test("gives the tool and model events of a bare agent", () =>
      expectSameAsBare(async (build) =>
        (await collect(build().streamEvents(ask(), { ...thread(), version: "v2" })))
          .filter(({ event }) => !event.startsWith("on_chain"))
          .map(({ event, name, data, metadata }) => [
            event,
            name,
            said(data.output),
            metadata.langgraph_node,
          ]),
      ));

    test("a tool sees the state, context, store and call id that it would with no seal", () =>
      expectSameAsBare(async (build) => {
        const seen = [];
        const look = spyTool(
          "act",
          undefined,
          async (_, { state, context, store, toolCallId, configurable }) => {
            await store.put(["notes"], "key", { kept: true });
            const { value } = await store.get(["notes"], "key");
            const counts = [state, getCurrentTaskInput()].map(({ messages }) => messages.length);
            seen.push([counts, context, value, toolCallId, configurable.thread_id]);
          },
        );
        await build(look).invoke(ask(), { ...thread(), context: { user: "ada" } });
        return seen;
      }));
  });

  test("text past the limit reaches no stream", async () => {
    const tool = spyTool("act", undefined, () => "short and OVERFLOW");
    const { agent } = sealed({ ...READ, maxOutputBytes: 5 }, tool, act({}, {}));
    const streamMode = [...Object.keys(SUMMARIES), "debug"];
    const everything = JSON.stringify([
      await collect(agent.stream(ask(), { ...thread("modes"), streamMode, subgraphs: true })),
      await collect(agent.streamEvents(ask(), { ...thread("events"), version: "v2" })),
    ]);
    expect(everything).toContain("callseal cut");
    expect(everything).not.toContain("OVERFLOW");
  });
});

eachWay(({ sealed }) => {
  test("a pause under streamEvents v3 is not a failed call", async () => {
    const { seal, agent } = sealed(PASSKEY, spyTool("act"), act({}));
    const run = await agent.streamEvents(ask(), { ...thread(), version: "v3" });
    await run.output;
    const calls = run.toolCalls ? await collect(run.toolCalls) : [];
    expect(await Promise.all(calls.map(({ status }) => status))).not.toContain("error");
    expect(await seal.pending()).toHaveLength(1);
  });
});
