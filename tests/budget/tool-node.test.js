import { ChatDeepSeek } from "@langchain/deepseek";
import { END, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { toolsCondition } from "@langchain/langgraph/prebuilt";
import { testApprover } from "callseal/testing";
import { expect, test } from "vitest";
import { ask, codes, openSeal, resume, spyTool, thread, WAYS_IN } from "../support/agents.js";
import {
  agentOn,
  billed,
  config,
  dollars,
  endless,
  flat,
  look,
  MODELS,
  modelOn,
  openDeepSeek,
  tools,
} from "./parts.js";

const graphOn = (seal, model, spies = [spyTool("look"), spyTool("drop")]) =>
  WAYS_IN.toolNode({ seal, model, tools: spies });
const heedsRefusal = (body) =>
  body.messages.at(-1).content.includes("budget_exceeded") ? "Sorry." : endless();

test.each([
  ["tokens", 1000, (usage) => usage.total_tokens],
  ["usd", 0.06, dollars],
])("calls are refused from the reply that passes a budget of %s", async (kind, limit, of) => {
  const api = await openDeepSeek(heedsRefusal);
  const seal = openSeal({ tools, budget: { run: { [kind]: limit }, prices: flat } });
  const state = await graphOn(seal, modelOn(api)).invoke(ask(), thread());
  expect(codes(state)).toEqual(["ok", "ok", "budget_exceeded"]);
  expect(billed({ requests: api.requests.slice(0, 2) }, of)).toBeLessThan(limit);
  const spent = billed({ requests: api.requests.slice(0, 3) }, of);
  expect(state.messages.at(-3).response_metadata.callseal).toMatchObject({
    kind,
    spent: expect.closeTo(spent),
  });
});

test.each(Object.keys(MODELS))("a streaming %s that goes on past a refusal is stopped", async (name) => {
  const api = await openDeepSeek(endless);
  const seal = openSeal({ tools, budget: { run: { usd: 0.06 }, prices: flat } });
  const stream = await graphOn(seal, MODELS[name](api)).stream(ask(), {
    ...config(),
    streamMode: "messages",
  });
  const drain = async () => {
    for await (const _ of stream);
  };
  await expect(drain()).rejects.toMatchObject({ code: "budget_exceeded" });
  expect(api.requests).toHaveLength(4);
  expect((await seal.cost("thread")).usd.total).toBeCloseTo(billed(api, dollars), 12);
});

test("a reply is charged once, across parallel calls, a resume and a replay", async () => {
  const api = await openDeepSeek([{ calls: [look, { name: "drop" }] }]);
  const seal = openSeal({ tools, budget: { thread: { tokens: 10_000 } } });
  const graph = graphOn(seal, modelOn(api));
  await graph.invoke(ask(), thread());
  const paused = await graph.getState(thread());
  await (await testApprover(seal)).approve((await seal.pending())[0].id);
  expect(codes(await graph.invoke(resume(), thread()))).toEqual(["ok", "ok"]);
  await graph.invoke(null, paused.config);
  expect(await seal.cost("thread")).toMatchObject({
    requests: 1,
    tokens: { total: api.requests[0].usage.total_tokens },
  });
});

test.each([
  ["run", "ok"],
  ["thread", "budget_exceeded"],
])("with a %s budget, a call after the last run's long answer is %s", async (scope, code) => {
  const answer = { content: "Short.", reasoning: "hm ".repeat(4000) };
  const api = await openDeepSeek([{ calls: [look] }, answer, { calls: [look] }]);
  const seal = openSeal({ tools, budget: { [scope]: { tokens: 2000 } } });
  const graph = graphOn(seal, modelOn(api, ChatDeepSeek, { modelKwargs: {} }));
  await graph.invoke(ask(), thread());
  expect(codes(await graph.invoke(ask(), thread()))).toEqual(["ok", code]);
  expect((await seal.cost("thread")).requests).toBe(3);
});

test("what the middleware has charged, a tool node in the same graph does not", async () => {
  const api = await openDeepSeek(["A plan.", { calls: [look] }]);
  const seal = openSeal({ tools });
  const model = modelOn(api);
  await new StateGraph(MessagesAnnotation)
    .addNode("plan", agentOn(seal, model).graph)
    .addNode("model", async ({ messages }) => ({ messages: [await model.invoke(messages)] }))
    .addNode("tools", seal.toolNode([spyTool("look")]))
    .addEdge(START, "plan")
    .addEdge("plan", "model")
    .addConditionalEdges("model", toolsCondition, ["tools", END])
    .compile()
    .invoke(ask(), thread());
  expect(await seal.cost("thread")).toMatchObject({ requests: 2, tokens: { total: billed(api) } });
});

test("a reply with no usage is charged by its size, and one with no price runs nothing", async () => {
  const spy = spyTool("look");
  const play = (run) =>
    WAYS_IN.toolNode({
      seal: openSeal({ tools, budget: { run } }),
      tools: [spy],
      turns: [look, look],
    }).invoke(ask(), thread());
  await expect(play({ usd: 1 })).rejects.toThrow('budget.prices: { "unnamed"');
  expect(spy.runs).toEqual([]);
  expect(codes(await play({ tokens: 1000 }))).toEqual(["ok", "budget_exceeded"]);
});
