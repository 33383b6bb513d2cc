import { setTimeout as sleep } from "node:timers/promises";
import { HumanMessage, RemoveMessage, SystemMessage, ToolMessage } from "@langchain/core/messages";
import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";
import { describe, expect, test, vi } from "vitest";
import { ask, spyTool, thread } from "../support/agents.js";
import {
  AGENT,
  asBare,
  BOTH,
  named,
  newQueue,
  other,
  sealed,
  TRUSTED,
  texts,
  UNCONFINED,
} from "./as-bare.js";
import { act, PASSKEY, READ } from "./way.js";

describe("middleware that calls its handler from another async context", () => {
  test("a queue does not give one thread another's cached read", () =>
    asBare(AGENT, { act: { ...READ, cache: true } }, async (make) => {
      const queue = newQueue();
      const balance = spyTool("act", undefined, (_, { configurable }) => sleep(300, configurable.thread_id));
      const middleware = other({ wrapToolCall: (request, handler) => queue.add(() => handler(request)) });
      const agent = make({ tools: [balance], turns: act({}), middleware });
      return (await Promise.all(["a", "b"].map((id) => agent.invoke(ask(), thread(id))))).map(texts);
    }));

  test("a queued call is signed under its own thread", async () => {
    const { seal, make } = sealed(AGENT, { look: READ, act: PASSKEY });
    const queue = newQueue();
    const agent = make({
      tools: [spyTool("look", undefined, () => vi.waitUntil(() => queue.size, 10_000)), spyTool("act")],
      turns: [named],
      middleware: other({ wrapToolCall: (request, handler) => queue.add(() => handler(request)) }),
    });
    const first = agent.invoke(ask("look"), thread("a"));
    await vi.waitUntil(() => queue.pending, 10_000);
    await Promise.all([first, agent.invoke(ask("act"), thread("b"))]);
    expect(await seal.pending()).toMatchObject([{ thread: "b" }]);
  });

  test("a queued model call does not mark another thread", () =>
    asBare(AGENT, { act: { ...UNCONFINED, afterUntrusted: "deny" } }, async (make) => {
      const queue = newQueue();
      const wrapModelCall = (request, handler) => queue.add(() => sleep(300).then(() => handler(request)));
      const turns = [(messages) => (messages.at(-1).text === "act" ? { name: "act" } : "Hello.")];
      const agent = make({ tools: [spyTool("act")], turns, middleware: other({ wrapModelCall }) });
      const first = agent.invoke(ask(), thread("a"));
      await vi.waitUntil(() => queue.pending, { interval: 5, timeout: 10_000 });
      const page = new ToolMessage({ content: "A page.", tool_call_id: "x", name: "look" });
      await Promise.all([first, agent.invoke({ messages: [page, new HumanMessage("Go.")] }, thread("b"))]);
      return texts(await agent.invoke(ask("act"), thread("a")));
    }));

  test("a context with no config does not fail the run", () =>
    asBare(AGENT, { act: READ }, async (make) => {
      const wrapToolCall = (request, handler) =>
        AsyncLocalStorageProviderSingleton.getInstance().run({}, () => handler(request));
      const agent = make({ tools: [spyTool("act")], turns: act({}), middleware: other({ wrapToolCall }) });
      return texts(await agent.invoke(ask(), thread()));
    }));
});

describe("with no thread id", () => {
  test.each([
    ["a thread id (control)", thread()],
    ["none", {}],
  ])("trimming does not clear the mark, with %s", async (_, config) => {
    const policy = { look: READ, clock: TRUSTED, act: { ...UNCONFINED, afterUntrusted: "deny" } };
    const moves = [{ name: "look" }, { name: "clock" }, { name: "act" }, "Done."];
    const send = spyTool("act");
    const beforeModel = ({ messages }) => ({
      messages: messages.slice(0, -2).map(({ id }) => new RemoveMessage({ id })),
    });
    await sealed(AGENT, policy)
      .make({
        checkpointer: undefined,
        tools: [spyTool("look"), spyTool("clock"), send],
        turns: Array(4).fill(() => moves.shift()),
        middleware: other({ beforeModel }),
      })
      .invoke(ask(), config);
    expect(moves).toEqual([]);
    expect(send.runs).toEqual([]);
  });

  test.each(BOTH)("%s: conversations that share their first messages share no cache", (way) =>
    asBare(way, { act: { ...READ, cache: true } }, async (make) => {
      const system = new SystemMessage("Be brief.");
      const example = new HumanMessage("An example.");
      const balance = spyTool("act", undefined, (_, { context }) => `The balance of ${context.user}`);
      const agent = make({ tools: [balance], turns: act({}), checkpointer: undefined });
      const askAs = (user) =>
        agent.invoke({ messages: [system, example, new HumanMessage("Go.")] }, { context: { user } });
      return [await askAs("a"), await askAs("b")].map(texts);
    }),
  );

  test.each(BOTH)("%s: conversations that share a system message share no mark", (way) =>
    asBare(way, { look: READ, act: { ...UNCONFINED, afterUntrusted: "deny" } }, async (make) => {
      const system = new SystemMessage("Be brief.");
      const agent = make({
        tools: [spyTool("look"), spyTool("act")],
        turns: [named],
        checkpointer: undefined,
      });
      await agent.invoke({ messages: [system, new HumanMessage("look")] });
      return texts(await agent.invoke({ messages: [system, new HumanMessage("act")] }));
    }),
  );
});

test.each(BOTH)("%s: with a checkpointer and no thread id, the run fails before a tool runs", async (way) => {
  const send = spyTool("act");
  const agent = sealed(way, { act: UNCONFINED }).make({ tools: [send], turns: act({}) });
  await expect(agent.invoke(ask())).rejects.toThrow("thread_id");
  expect(send.runs).toEqual([]);
});
