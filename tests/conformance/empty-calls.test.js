// A call with no text either has no arguments, or was cut off at its start.
import { MemorySaver } from "@langchain/langgraph";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { ask, codes, spyTool, WAYS_IN } from "../support/agents.js";
import { everyPath, graphOf, newThread, sharedSeal } from "./compare.js";
import { runIn } from "./modes.js";
import { standIn } from "./stand-in.js";

const seal = sharedSeal({ clear: { risk: "write" } });
const SENDS_TEXT = ["openai-chat", "openai-responses", "anthropic", "bedrock"];
const EMPTY = { calls: [{ name: "clear", args: "" }] };

/** The client lists such a call as invalid, so `toolsCondition` ends the run, with or without a seal. */
const endsAtOnce = (client, mode, way) =>
  way === "toolNode" &&
  (client.startsWith("openai") ? mode !== "stream" : client === "bedrock" && mode === "v3");

async function play([client, mode, way], turn, schema = z.object({ folder: z.string().optional() })) {
  const { model, requests } = await standIn(client, [turn]);
  const tool = spyTool("clear", schema);
  const state = await runIn(mode, graphOf(WAYS_IN, way, { seal, model, tools: [tool] }), ask(), newThread());
  expect(requests.filter(({ fault }) => fault)).toEqual([]);
  return { runs: tool.runs, state };
}

describe("a tool whose arguments are all optional", () => {
  test.each(everyPath().filter((path) => !endsAtOnce(...path)))(
    "runs with none: %s, %s, %s",
    async (...path) => {
      const { runs, state } = await play(path, EMPTY);
      expect([runs, codes(state)]).toEqual([[{}], ["ok"]]);
    },
  );

  test.each(everyPath())("does not run from a reply that was cut off: %s, %s, %s", async (...path) => {
    expect((await play(path, { ...EMPTY, cut: true })).runs).toEqual([]);
  });

  const streams = everyPath(SENDS_TEXT).filter(([, mode]) => mode !== "invoke");
  test.each(streams)("does not run from a stream that broke off: %s, %s, %s", async (...path) => {
    expect((await play(path, { ...EMPTY, drop: true })).runs).toEqual([]);
  });
});

test.each(everyPath(SENDS_TEXT).filter(([, mode]) => mode !== "invoke"))(
  "a call whose stream broke off in mid-value does not run: %s, %s, %s",
  async (...path) => {
    const turn = { calls: [{ name: "clear", args: '{"folder":"/home/al' }], drop: true };
    expect((await play(path, turn)).runs).toEqual([]);
  },
);

test("a tool that takes any key does not run from a stream that broke off", async () => {
  const path = ["openai-chat", "stream", "middleware"];
  expect((await play(path, { ...EMPTY, drop: true }, z.looseObject({}))).runs).toEqual([]);
});

test("a streamed call with no arguments still runs from its checkpoint", async () => {
  const { model } = await standIn("openai-chat", [EMPTY]);
  const tool = spyTool("clear", z.object({ folder: z.string().optional() }));
  const options = { seal, model, tools: [tool], checkpointer: new MemorySaver(), interruptBefore: ["tools"] };
  const graph = graphOf(WAYS_IN, "toolNode", options);
  const config = newThread();
  const { messages } = await runIn("stream", graph, ask(), config);
  expect(messages[1].response_metadata.finish_reason).toBe("tool_calls");
  await runIn("stream", graph, null, config);
  expect(tool.runs).toEqual([{}]);
});
