import { createRequire } from "node:module";
import { MemorySaver } from "@langchain/langgraph";
import { createSecuredAgent } from "callseal";
import { createSecuredDeepAgent } from "callseal/deepagents";
import { scriptedModel } from "callseal/testing";
import {
  createAgent,
  createMiddleware,
  modelFallbackMiddleware,
  summarizationMiddleware,
  toolEmulatorMiddleware,
} from "langchain";
import { describe, expect, test } from "vitest";
import { ask, openSeal, replies, spyTool, thread } from "../support/agents.js";
import { billed, look, MODELS, modelOn, openDeepSeek, stopOf, tools } from "./parts.js";

const SECRET = "correct-horse-battery-staple";
const sealWith = (tokens, budget = { run: { tokens } }) =>
  openSeal({ tools, budget }, { secrets: { KEY: SECRET } });
const sent = ({ requests }) => JSON.stringify(requests.map(({ body }) => body));
const HISTORY = ["user", "assistant", "user"].map((role, at) => ({ role, content: at ? "Go on." : SECRET }));
const summarizer = (model, make = summarizationMiddleware) =>
  make({ model, trigger: { messages: 3 }, keep: { messages: 1 } });
const texts = ({ messages }) => messages.map(({ text }) => text);

const plain =
  (order) =>
  ({ seal, middleware, ...rest }) =>
    createAgent({ ...rest, middleware: order(seal.middleware(), middleware) });
const WAYS = {
  "gate first": plain((gate, others) => [gate, ...others]),
  "gate last": plain((gate, others) => [...others, gate]),
  createSecuredAgent,
  createSecuredDeepAgent,
};

describe.each(Object.keys(WAYS))("%s", (way) => {
  async function setUp(seal, turns, middlewareOn) {
    const api = await openDeepSeek(turns);
    const model = modelOn(api);
    const parts = { seal, model, tools: [spyTool("look")], checkpointer: new MemorySaver() };
    return { api, agent: WAYS[way]({ ...parts, middleware: [middlewareOn(model)] }) };
  }

  test("a summary in a thread's first step is masked and charged", async () => {
    const seal = sealWith(200_000);
    const { api, agent } = await setUp(seal, [{ content: "In short." }], summarizer);
    expect(texts(await agent.invoke({ messages: HISTORY }, thread()))[0]).toContain("In short.");
    expect(JSON.stringify(api.requests[0].body)).toContain(seal.handle("KEY"));
    expect(sent(api)).not.toContain(SECRET);
    expect(await seal.cost("thread")).toMatchObject({ requests: 2, tokens: { total: billed(api) } });
  });

  test.each([
    ["has no room for", 600, 0],
    ["cuts off", 3000, 1],
  ])("a summary that the budget %s replaces nothing", async (_, tokens, requests) => {
    const { api, agent } = await setUp(sealWith(tokens), [{ content: "word ".repeat(9000) }], summarizer);
    const state = await agent.invoke({ messages: HISTORY }, thread());
    expect(texts(state)).toEqual([
      ...HISTORY.map(({ content }) => content),
      expect.stringMatching(/^\[budget_exceeded/),
    ]);
    expect(api.requests).toHaveLength(requests);
    expect(billed(api)).toBeLessThanOrEqual(tokens);
  });

  test("an emulator whose answer does not fit leaves its call answered", async () => {
    const turns = [{ calls: [look] }, { content: "word ".repeat(50_000) }];
    const { api, agent } = await setUp(sealWith(40_000), turns, (model) => toolEmulatorMiddleware({ model }));
    const state = await agent.invoke(ask(), thread());
    expect(replies(state).map(({ status, text }) => [status, text])).toEqual([
      ["error", expect.stringContaining("run.tokens")],
    ]);
    expect(stopOf(state)).toMatchObject({ kind: "tokens" });
    expect(billed(api)).toBeLessThanOrEqual(40_000);
  });

  test("a fallback model is capped", async () => {
    const second = await openDeepSeek([{ content: "word ".repeat(50_000) }]);
    const { agent } = await setUp(sealWith(40_000), [{ status: 400 }], () =>
      modelFallbackMiddleware(modelOn(second)),
    );
    expect(stopOf(await agent.invoke(ask(), thread()))).toMatchObject({ kind: "tokens" });
    expect(billed(second)).toBeGreaterThan(10_000);
    expect(billed(second)).toBeLessThanOrEqual(40_000);
  });
});

const CALLS = {
  invoke: (model) => model.invoke(SECRET),
  async stream(model) {
    for await (const _ of await model.stream(SECRET));
  },
  streamEvents: async (model) => await model.streamEvents(SECRET),
};

test.each(Object.keys(CALLS))("any hook's %s is masked and charged", async (how) => {
  const [api, seal] = [await openDeepSeek([]), sealWith(200_000)];
  const call = async () => void (await CALLS[how](modelOn(api)));
  const around = (request, handler) => call().then(() => handler(request));
  const hooks = { beforeAgent: call, afterModel: call, afterAgent: call, wrapModelCall: around };
  const middleware = [seal.middleware(), createMiddleware({ name: "own", ...hooks })];
  await createAgent({ model: modelOn(api), middleware }).invoke(ask(), thread());
  expect(sent(api)).not.toContain(SECRET);
  expect(await seal.cost("thread")).toMatchObject({ requests: 5, tokens: { total: billed(api) } });
});

test("a summarizer with no price fails the run, and replaces nothing", async () => {
  const seal = sealWith(0, { run: { usd: 1 } });
  const agent = createSecuredAgent({
    seal,
    model: scriptedModel([]),
    middleware: [summarizer(scriptedModel([]))],
    checkpointer: new MemorySaver(),
  });
  await expect(agent.invoke({ messages: HISTORY }, thread())).rejects.toMatchObject({
    code: "invalid_policy",
  });
  expect(texts((await agent.getState(thread())).values)).toEqual(HISTORY.map(({ content }) => content));
});

test("an agent with no seal keeps its requests, though it shares a model and a summarizer, and has as many nodes", async () => {
  const [api, seal] = [await openDeepSeek([]), sealWith(200_000)];
  const model = modelOn(api);
  const shared = summarizer(model);
  const [sealed, bare] = [[shared, seal.middleware()], [shared]].map((middleware) =>
    createAgent({ model, tools: [spyTool("look")], middleware }),
  );
  await Promise.all([sealed, bare].map((agent) => agent.invoke({ messages: HISTORY }, thread())));
  const uncapped = api.requests.filter(({ body }) => !body.max_tokens);
  expect(uncapped.map(({ body }) => JSON.stringify(body).includes(SECRET))).toEqual([true, false]);
  expect((await seal.cost("thread")).requests).toBe(2);
  expect(Object.keys(sealed.graph.nodes)).toEqual(Object.keys(bare.graph.nodes));
});

test("a tool's own request to a model is left alone", async () => {
  const api = await openDeepSeek([]);
  const asks = spyTool("look", undefined, async () => (await modelOn(api).invoke(SECRET)).text);
  await createSecuredAgent({ seal: sealWith(0, {}), model: scriptedModel([look]), tools: [asks] }).invoke(
    ask(),
  );
  expect(sent(api)).toContain(SECRET);
});

test("LangChain's CommonJS build is guarded from the first step", async () => {
  const require = createRequire(import.meta.url);
  const [langchain, { ChatOpenAI }] = [require("langchain"), require("@langchain/openai")];
  const [api, seal] = [await openDeepSeek([]), sealWith(200_000)];
  const model = modelOn(api, ChatOpenAI);
  const middleware = [summarizer(model, langchain.summarizationMiddleware), seal.middleware()];
  await langchain.createAgent({ model, middleware }).invoke({ messages: HISTORY }, thread());
  expect(sent(api)).not.toContain(SECRET);
  expect((await seal.cost("thread")).requests).toBe(2);
});

test("deepseekModel's reasoning that the cap cuts off ends the run", async () => {
  const api = await openDeepSeek([{ reasoning: "hmm ".repeat(9000) }]);
  const state = await createSecuredAgent({ seal: sealWith(3000), model: MODELS.deepseekModel(api) }).invoke(
    ask(),
    thread(),
  );
  expect(stopOf(state)).toMatchObject({ kind: "tokens" });
  expect(api.requests).toHaveLength(1);
});
