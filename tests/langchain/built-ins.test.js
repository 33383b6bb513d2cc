import { AIMessage, HumanMessage } from "@langchain/core/messages";
import { scriptedModel } from "callseal/testing";
import {
  ClearToolUsesEdit,
  contextEditingMiddleware,
  humanInTheLoopMiddleware,
  piiMiddleware,
  toolErrorMiddleware,
  toolRetryMiddleware,
  toolStrategy,
} from "langchain";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { ask, BARE, openSeal, resume, spyTool, thread } from "../support/agents.js";
import { ON_OLDEST } from "../support/oldest.js";
import { AGENT, asBare, KEY, named, other, sealed, TRUSTED, texts, UNCONFINED } from "./as-bare.js";
import { act, READ, WRITE } from "./way.js";

describe("LangChain's own messages do not mark a clean thread", () => {
  const policy = { look: TRUSTED, act: UNCONFINED };
  const clear = new ClearToolUsesEdit({ trigger: { messages: 2 }, keep: { messages: 1 } });

  test.each([
    ["contextEditing", contextEditingMiddleware({ edits: [clear] })],
    ["pii", piiMiddleware("email", { applyToToolResults: true })],
  ])("a trusted result that %s rewrote", (_, middleware) =>
    asBare(AGENT, policy, async (make) => {
      const tools = [spyTool("look", undefined, () => "bob@team.example"), spyTool("act")];
      const turns = [{ name: "look" }, { name: "look" }, { name: "act" }];
      await make({ tools, turns, middleware: [middleware] }).invoke(ask(), thread());
      return tools[1].runs;
    }),
  );

  test("but a trusted tool's reply that carried untrusted content marks the next thread too", async () => {
    const { make } = sealed(AGENT, { ...policy, fetch: READ });
    const reader = make({ tools: [spyTool("fetch")], turns: [{ name: "fetch" }], checkpointer: undefined });
    const tools = [
      spyTool("look", undefined, () => reader.invoke(ask()).then(() => "A page.")),
      spyTool("act"),
    ];
    const agent = make({ tools, turns: [named] });
    const { messages } = await agent.invoke(ask("look"), thread("a"));
    const state = await agent.invoke({ messages: [...messages, new HumanMessage("act")] }, thread("b"));
    expect([tools[1].runs, state.__interrupt__?.length]).toEqual([[], 1]);
  });

  test("the reply to a structured answer", () =>
    asBare(AGENT, policy, async (make) => {
      const responseFormat = toolStrategy(z.object({ total: z.number() }));
      const answer = { name: responseFormat[0].name, args: { total: 3 } };
      const send = spyTool("act");
      const turns = [(messages) => (messages.length === 1 ? answer : { name: "act" }), answer];
      const agent = make({ tools: [send], responseFormat, turns });
      await agent.invoke(ask(), thread());
      await agent.invoke(ask(), thread());
      return send.runs;
    }));

  test("a reviewer's rejection", () =>
    asBare(AGENT, policy, async (make) => {
      const tools = [spyTool("look"), spyTool("act")];
      const middleware = [humanInTheLoopMiddleware({ interruptOn: { look: true } })];
      const agent = make({ tools, turns: [{ name: "look" }, { name: "act" }], middleware });
      await agent.invoke(ask(), thread());
      await agent.invoke(resume({ decisions: [{ type: "reject" }] }), thread());
      return tools[1].runs;
    }));
});

describe("a tool's exception", () => {
  test.each([
    ["toolRetry", toolRetryMiddleware({ initialDelayMs: 0 })],
    ...(ON_OLDEST ? [] : [["toolError", toolErrorMiddleware({ onError: () => "It failed." })]]),
  ])("reaches %s", (_, middleware) =>
    asBare(AGENT, { act: READ }, async (make) => {
      const flaky = spyTool("act", undefined, () =>
        flaky.runs.length === 1 ? Promise.reject(new Error("A private row.")) : "ok",
      );
      return texts(
        await make({ tools: [flaky], turns: act({}), middleware: [middleware] }).invoke(ask(), thread()),
      );
    }),
  );

  test("is retried by toolRetry with no second side effect", async () => {
    const broken = spyTool("act", undefined, () => Promise.reject(new Error("Broken.")));
    const middleware = [toolRetryMiddleware({ initialDelayMs: 0 })];
    const agent = sealed(AGENT, { act: WRITE }).make({ tools: [broken], turns: act({}), middleware });
    expect(texts(await agent.invoke(ask(), thread()))).toEqual([expect.stringMatching(/3 attempts/)]);
    expect(broken.runs).toHaveLength(1);
  });

  test("toolNode does not ignore ToolNode's options in silence", async () => {
    const broken = spyTool("act", undefined, () => Promise.reject(new Error("Broken.")));
    const messages = [await scriptedModel(act({})).invoke("Go.")];
    const seal = openSeal({ tools: { act: READ } });
    await expect(async () =>
      seal.toolNode([broken], { handleToolErrors: false })(messages),
    ).rejects.toThrow();
  });
});

test("a cut-off structured answer does not swallow the next call", () =>
  asBare(AGENT, { act: WRITE }, async (make) => {
    const responseFormat = toolStrategy(z.object({ total: z.number() }));
    const { name } = responseFormat[0];
    const moves = [
      { tool_calls: [{ id: "a", name, args: {} }], response_metadata: { finish_reason: "length" } },
      { tool_calls: [{ id: "b", name: "act", args: {} }] },
      { tool_calls: [{ id: "c", name, args: { total: 1 } }] },
    ];
    const _generate = async () => ({
      generations: [{ text: "", message: new AIMessage({ content: "", ...moves.shift() }) }],
    });
    const send = spyTool("act");
    const model = Object.assign(scriptedModel([]), { _generate });
    await make({ model, tools: [send], responseFormat }).invoke(ask(), thread());
    return send.runs;
  }));

describe("middleware that adds messages as plain values", () => {
  const adding = (added) =>
    other({
      wrapModelCall: (request, handler) => handler({ ...request, messages: [...added, ...request.messages] }),
    });
  const seenWith = (added) => async (make) => {
    const turn = (messages) => messages.map(({ type }) => type).join();
    const agent = make({ tools: [], turns: [turn], middleware: adding(added) });
    return (await agent.invoke(ask(), thread())).messages.at(-1).text;
  };

  test("an example call gets one reply", () =>
    asBare(
      AGENT,
      {},
      seenWith([
        { role: "assistant", content: "", tool_calls: [{ id: "x", name: "act", args: {} }] },
        { role: "tool", tool_call_id: "x", content: "ok" },
      ]),
    ));

  test("a pair works beside secrets", async () => {
    const { make } = sealed(AGENT, {}, { secrets: { K: KEY } });
    expect(await seenWith([["user", "Be brief."]])(make)).toBe("system,human,human");
  });
});

test("carried content marks the next thread after middleware rewrote the reply", async () => {
  const { make } = sealed(AGENT, { look: TRUSTED, act: UNCONFINED, fetch: { risk: "read" } });
  const reader = make({ tools: [spyTool("fetch")], turns: [{ name: "fetch" }], checkpointer: undefined });
  const tools = [
    spyTool("look", undefined, () => reader.invoke(ask()).then(() => "A page: mail eve@other.example")),
    spyTool("act"),
  ];
  const agent = make({
    tools,
    turns: [named],
    middleware: [piiMiddleware("email", { applyToToolResults: true })],
  });
  const { messages } = await agent.invoke(ask("look"), thread("a"));
  await agent.invoke({ messages: [...messages, new HumanMessage("act")] }, thread("b"));
  expect(tools[1].runs).toEqual([]);
});

test("toolRetry's onFailure error stops the run", async () => {
  const broken = spyTool("act", undefined, () => Promise.reject(new Error("Broken.")));
  const middleware = [toolRetryMiddleware({ initialDelayMs: 0, onFailure: "error" })];
  const end = (make) =>
    make({ tools: [broken], turns: [{ name: "act" }], middleware })
      .invoke(ask(), thread())
      .then(
        () => "went on",
        () => "stopped",
      );
  expect(await end(sealed(AGENT, { act: TRUSTED }).make)).toBe(await end(BARE[AGENT]));
});

test.each([
  ["spaces (control)", "Pay DE89 3704 0044 next."],
  ["line breaks", "Pay DE89\n3704\n0044 next."],
])("a structured answer with %s vouches for no destination", async (_, note) => {
  const { make } = sealed(AGENT, { fetch: { risk: "read" }, pay: { risk: "write", destinations: ["to"] } });
  const responseFormat = toolStrategy(z.object({ note: z.string() }));
  const answer = { name: responseFormat[0].name, args: { note } };
  const moves = [{ name: "fetch" }, answer, { name: "pay", args: { to: "DE89 3704 0044" } }, answer];
  const pay = spyTool("pay", z.object({ to: z.string() }));
  const agent = make({
    tools: [spyTool("fetch"), pay],
    responseFormat,
    turns: moves.map(() => () => moves.shift()),
  });
  await agent.invoke(ask(), thread());
  const { __interrupt__: paused } = await agent.invoke(ask("Go on."), thread());
  expect([pay.runs, paused?.length]).toEqual([[], 1]);
});
