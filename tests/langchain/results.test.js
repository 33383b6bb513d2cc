import { ToolMessage } from "@langchain/core/messages";
import { Command } from "@langchain/langgraph";
import { expect, test } from "vitest";
import { ask, codes, replies, spyTool, thread } from "../support/agents.js";
import { ON_OLDEST } from "../support/oldest.js";
import { act, eachWay, READ, WRITE, wayIn } from "./way.js";

const IMAGE = { type: "image", mimeType: "image/png", data: "A".repeat(400) };
const reply = (content, { toolCall }, fields) =>
  new ToolMessage({ content, tool_call_id: toolCall.id, ...fields });
const essence = (state) =>
  replies(state).map(({ content, artifact, status, name, tool_call_id }) => ({
    content,
    artifact,
    status,
    name,
    tool_call_id,
  }));
const fail = () => {
  throw new Error("The disk is full.");
};

const RESULTS = {
  text: [() => "text"],
  nothing: [() => undefined],
  "an object": [() => ({ rows: [1, 2] })],
  "JSON that looks like a Command": [() => ({ lg_name: "Command", update: { messages: [] }, goto: "model" })],
  "content blocks": [() => [{ type: "text", text: "a cat" }, IMAGE]],
  "an artifact": [() => ["text", { bytes: new Uint8Array([1]) }], { responseFormat: "content_and_artifact" }],
  "a failed ToolMessage": [(_, config) => reply("own", config, { status: "error", artifact: 1 })],
  "a Command": [(_, config) => new Command({ update: { messages: [reply("update", config)] } })],
  "a generator": [
    async function* () {
      yield "half";
      return "whole";
    },
  ],
};

eachWay(({ sealed, bare, run }) => {
  test.each(Object.keys(RESULTS))(
    "%s arrives as it does with no seal, alone and in parallel",
    async (kind) => {
      const tool = spyTool("act", undefined, ...RESULTS[kind]);
      const turns = [...act({}), ...act({ n: 1 }, { n: 2 })];
      const expected = essence(await bare(tool, turns).invoke(ask(), thread()));
      expect(expected).toHaveLength(3);
      expect(essence(await run(WRITE, tool, turns))).toEqual(expected);
    },
  );

  test("takes as many graph steps as a bare agent", async () => {
    const turns = [...act({}), ...act({}, {}), ...act({})];
    const finishes = (agent, recursionLimit) =>
      agent.invoke(ask(), { ...thread(`limit ${recursionLimit}`), recursionLimit }).then(
        () => true,
        (error) => error.name,
      );
    const outcomes = (agent) => Promise.all([6, 7, 8].map((limit) => finishes(agent, limit)));
    const expected = await outcomes(bare(spyTool("act"), turns));
    expect(new Set(expected)).toEqual(new Set([true, "GraphRecursionError"]));
    expect(await outcomes(sealed(WRITE, spyTool("act"), turns).agent)).toEqual(expected);
  });

  test("a tool's error reaches the model with no stack trace, and the agent carries on", async () => {
    const state = await run(WRITE, spyTool("act", undefined, fail));
    expect(replies(state)).toMatchObject([
      { status: "error", content: "[tool_error] Error: The disk is full." },
    ]);
    expect(state.messages.at(-1).content).toBe("Done.");
  });

  test("a missing artifact is the tool's error", async () => {
    const tool = spyTool("act", undefined, () => "ab", { responseFormat: "content_and_artifact" });
    expect(codes(await run(READ, tool))).toEqual(["tool_error"]);
  });

  test("long text is cut with a mark in every kind of result, and images are left whole", async () => {
    const text = "é".repeat(50);
    const plain = ({ toolCall }) => ({ role: "tool", content: text, tool_call_id: toolCall.id });
    const bodies = [
      () => text,
      (config) => reply(text, config),
      (config) => new Command({ update: { messages: [reply(text, config)] } }),
      (config) => new Command({ update: [["messages", [plain(config)]]] }),
      () => [IMAGE, { type: "text", text }],
    ];
    const tool = spyTool("act", undefined, ({ n }, config) => bodies[n](config));
    const state = await run(
      { ...READ, maxOutputBytes: 5 },
      tool,
      bodies.flatMap((_, n) => act({ n })),
    );
    const cut = "éé\n[callseal cut 96 bytes here: the limit is 5]";
    expect(replies(state).map(({ content }) => content)).toEqual([
      cut,
      cut,
      cut,
      cut,
      [IMAGE, { type: "text", text: cut }],
    ]);
  });

  test("a cached ToolMessage answers the call that asked for it", async () => {
    const tool = spyTool("act", undefined, (_, config) => reply("own", config, { id: "fixed" }));
    const state = await run({ ...READ, cache: true }, tool, [...act({}), ...act({})]);
    expect(tool.runs).toHaveLength(1);
    expect(replies(state).map((message) => message.tool_call_id)).toEqual(["call_1_0", "call_3_0"]);
  });

  test.each(["a Command", "a failed ToolMessage"])("%s is never served from the cache", async (kind) => {
    const tool = spyTool("act", undefined, ...RESULTS[kind]);
    await run({ ...READ, cache: true }, tool, [...act({}), ...act({})]);
    expect(tool.runs).toHaveLength(2);
  });

  test("a generator that outlives its time limit is stopped", async () => {
    const { promise: stopped, resolve } = signalled();
    const tool = spyTool("act", undefined, async function* () {
      try {
        for (;;) yield await new Promise((next) => setTimeout(next, 5));
      } finally {
        resolve();
      }
    });
    expect(codes(await run({ ...READ, timeoutMs: 30 }, tool))).toEqual(["timeout"]);
    await stopped;
  }, 5000);

  test.each([[""], ["same"]])("parallel calls that share the id %j each run", async (id) => {
    const tool = spyTool("act");
    const call = { name: "act", id };
    await run(WRITE, tool, [[call, call]]);
    expect(tool.runs).toHaveLength(2);
  });
});

function signalled() {
  let resolve;
  const promise = new Promise((done) => {
    resolve = done;
  });
  return { promise, resolve };
}

// The oldest LangChain ends the run on any reply that bears the tool's name.
test.skipIf(ON_OLDEST).each(["middleware", "createSecuredAgent"])(
  "%s: returnDirect ends the run on a result, not on a refusal",
  async (way) => {
    const tool = spyTool("act", undefined, () => "direct", { returnDirect: true });
    const state = await wayIn(way).run({ ...READ, allow: { n: { max: 1 } } }, tool, [
      ...act({ n: 2 }),
      ...act({ n: 1 }),
    ]);
    expect(replies(state).map(({ status }) => status)).toEqual(["error", "success"]);
    expect(state.messages.at(-1).content).toBe("direct");
  },
);
