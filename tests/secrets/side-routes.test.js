import { RunnableLambda } from "@langchain/core/runnables";
import { getWriter, MemorySaver, task } from "@langchain/langgraph";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { AGENT, BOTH, KEY, sealed } from "../langchain/as-bare.js";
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

const measure = task("inner", async (key) => key.length);
test.each([
  [
    "a task within a task",
    task("outer", (key) =>
      measure(key)
        .then(() => task("echo", async () => key)())
        .then(() => 1),
    ),
  ],
  ["a task's writer", task("outer", async (key) => void getWriter()({ sent: key }))],
])("%s keeps the secret", async (_, outer) => {
  const { make } = sealed(AGENT, { act: { risk: "read", secrets: { K: ["key"] } } }, { secrets: { K: KEY } });
  const spy = spyTool("act", z.object({ key: z.string() }), ({ key }) => outer(key).then(() => "ok"));
  const checkpointer = new MemorySaver();
  const turns = [(messages) => ({ name: "act", args: { key: /<SECRET[^>]*>/.exec(messages[0].text)[0] } })];
  const seen = [];
  const agent = make({ tools: [spy], turns, checkpointer });
  for await (const chunk of await agent.stream(ask(), {
    ...thread(),
    streamMode: ["custom", "updates", "tasks"],
  }))
    seen.push(chunk);
  const saved = [];
  for await (const tuple of checkpointer.list(thread())) saved.push(tuple);
  expect(spy.runs).toEqual([{ key: KEY }]);
  expect({
    stream: JSON.stringify(seen).includes(KEY),
    checkpoint: JSON.stringify(saved).includes(KEY),
  }).toEqual({ stream: false, checkpoint: false });
});
