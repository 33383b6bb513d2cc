import { RunnableLambda } from "@langchain/core/runnables";
import { MemorySaver, task } from "@langchain/langgraph";
import { describe, expect, test } from "vitest";
import { BOTH, KEY, sealed } from "../langchain/as-bare.js";
import { act, collect, READ } from "../langchain/way.js";
import { ask, spyTool, thread } from "../support/agents.js";

describe.each(BOTH)("%s: a secret stays out of streams and checkpoints", (way) => {
  function given(body, options) {
    const { seal, make } = sealed(
      way,
      { act: { ...READ, secrets: { K: ["key"] } } },
      { secrets: { K: KEY } },
    );
    return make({
      tools: [spyTool("act", undefined, body)],
      turns: act({ key: seal.handle("K") }),
      ...options,
    });
  }

  test("through runtime.config.writer", async () => {
    const agent = given(({ key }, runtime) => runtime.config.writer(`Using ${key}.`));
    const chunks = await collect(agent.stream(ask(), { ...thread(), streamMode: "custom" }));
    expect(JSON.stringify(chunks)).not.toContain(KEY);
  });

  test("through a chain that is given runtime.config", async () => {
    const agent = given(({ key }, runtime) => RunnableLambda.from(() => "ok").invoke(key, runtime.config));
    const events = await collect(agent.streamEvents(ask(), { ...thread(), version: "v2" }));
    expect(JSON.stringify(events).includes(KEY)).toBe(false);
  });

  test("through a task's result", async () => {
    const checkpointer = new MemorySaver();
    const send = task("send", async (key) => `Rejected: ${key}`);
    const agent = given(({ key }) => send(key), { checkpointer });
    const streamed = await collect(agent.stream(ask(), { ...thread(), streamMode: "updates" }));
    const stored = await collect(checkpointer.list(thread()));
    expect([streamed, stored].map((all) => JSON.stringify(all).includes(KEY))).toEqual([false, false]);
  });
});
