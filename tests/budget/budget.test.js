import { setTimeout as sleep } from "node:timers/promises";
import { ChatDeepSeek } from "@langchain/deepseek";
import { MemorySaver, RunControl } from "@langchain/langgraph";
import { ChatOpenAI } from "@langchain/openai";
import { deepseekModel } from "callseal/deepseek";
import { testApprover } from "callseal/testing";
import fc from "fast-check";
import { createMiddleware, toolStrategy } from "langchain";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { ask, codes, openSeal, resume, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { openService } from "../support/service.js";
import {
  agentOn,
  billed,
  config,
  dollars,
  endless,
  flat,
  look,
  modelOn,
  openDeepSeek,
  stopOf,
  tools,
} from "./parts.js";

test("a run never spends past its budget, with parallel subagents", { timeout: 60_000 }, async () => {
  const cases = fc.record({
    tokens: fc.integer({ min: 0, max: 5000 }),
    usd: fc.integer({ min: 0, max: 300 }).map((mills) => mills / 1000),
    words: fc.integer({ min: 50, max: 3000 }),
    subagents: fc.integer({ min: 1, max: 3 }),
    scope: fc.constantFrom("run", "thread"),
  });
  let requests = 0;
  const holds = async ({ tokens, usd, words, subagents, scope }) => {
    const api = await openDeepSeek((body) =>
      body.messages[0].content === "Lead."
        ? { calls: Array(subagents).fill({ name: "delegate" }) }
        : { content: "word ".repeat(words), calls: [look] },
    );
    const seal = openSeal({ tools, budget: { [scope]: { tokens, usd }, prices: flat } });
    const model = modelOn(api);
    const delegate = spyTool("delegate", undefined, () =>
      agentOn(seal, model)
        .invoke(ask(), config(crypto.randomUUID()))
        .then(() => "ok"),
    );
    const state = await agentOn(seal, model, { tools: [delegate] }).invoke(ask("Lead."), config());
    expect(billed(api)).toBeLessThanOrEqual(tokens);
    expect(billed(api, dollars)).toBeLessThanOrEqual(usd);
    expect(stopOf(state)).toMatchObject({ code: "budget_exceeded", scope });
    expect(state.messages.flatMap((message) => message.tool_calls ?? [])).toHaveLength(codes(state).length);
    expect((await seal.cost("thread")).tokens.total).toBe(billed(api));
    requests += api.requests.length;
  };
  await fc.assert(fc.asyncProperty(cases, holds), { seed: 6, numRuns: 20, endOnFailure: true });
  expect(requests).toBeGreaterThan(20);
});

test.each([ChatDeepSeek, ChatOpenAI])("a reply cut off by the cap runs nothing (%#)", async (Client) => {
  const api = await openDeepSeek([{ calls: [{ name: "look", args: { text: "x".repeat(9000) } }] }]);
  const model = modelOn(api, Client, { maxTokens: 4000 });
  const state = await agentOn(openSeal({ tools, budget: { run: { tokens: 1500 } } }), model).invoke(ask());
  expect(api.requests[0].body.max_tokens).toBeLessThan(1000);
  expect(state.messages).toHaveLength(2);
  expect(state.messages[1].text).toContain("run.tokens");
  expect(model.maxTokens).toBe(4000);
});

test("parallel subagents wait for each other's change instead of stopping", async () => {
  const api = await openDeepSeek([{ calls: Array(3).fill({ name: "delegate" }) }]);
  const seal = openSeal({ tools, budget: { run: { tokens: 5000 } } });
  const inner = agentOn(openSeal({ tools }), modelOn(api));
  const delegate = spyTool("delegate", undefined, () => inner.invoke(ask()).then(() => "ok"));
  const state = await agentOn(seal, modelOn(api), { tools: [delegate] }).invoke(ask(), thread());
  expect(state.messages.at(-1).text).toBe("Done.");
  expect((await seal.cost("thread")).requests).toBe(5);
});

describe.each(["embedded", "shared"])("%s", (where) => {
  test("a thread's budget holds after a restart with no state, and the stop is in the trace", async () => {
    const service = where === "shared" && (await openService());
    const api = await openDeepSeek(endless);
    const policy = { tools, budget: { thread: { tokens: 3000 } } };
    const first = openSeal(policy, { service });
    await agentOn(first, modelOn(api)).invoke(ask(), config());
    await first.close();
    const second = openSeal(policy, { service, home: first.home });
    for (let run = 0; run < 4; run++) await agentOn(second, modelOn(api)).invoke(ask(), config());
    expect(billed(api)).toBeLessThanOrEqual(3000);
    expect((await second.cost("thread")).tokens.total).toBe(billed(api));
    const stops = (await second.trace("thread")).events.filter(({ kind }) => kind === "budget_event");
    expect(stops).toHaveLength(5);
    expect(stops[0].data).toMatchObject({ scope: "thread", budget: "tokens", limit: 3000 });
  });
});

describe.each(["middleware", "toolNode"])("%s", (way) => {
  test("calls are counted once across a resume, and the next run starts afresh", async () => {
    const policy = { tools, budget: { run: { toolCalls: 3 } } };
    const spies = [spyTool("look"), spyTool("drop")];
    const parts = {
      tools: spies,
      turns: [look, { name: "drop" }, look, look],
      checkpointer: new MemorySaver(),
    };
    const first = openSeal(policy);
    await WAYS_IN[way]({ seal: first, ...parts }).invoke(ask(), thread());
    await (await testApprover(first)).approve((await first.pending())[0].id);
    await first.close();
    const agent = WAYS_IN[way]({ seal: openSeal(policy, { home: first.home }), ...parts });
    expect(codes(await agent.invoke(resume(), thread()))).toEqual(["ok", "ok", "ok", "budget_exceeded"]);
    expect(codes(await agent.invoke(ask(), thread())).slice(4)).toEqual(["ok"]);
  });
});

test("invocations that share a RunControl are runs of their own", async () => {
  const seal = openSeal({ tools, budget: { run: { toolCalls: 1 } } });
  const agent = WAYS_IN.middleware({ seal, tools: [spyTool(look.name)], turns: [look] });
  const shared = { ...thread(), control: new RunControl() };
  await agent.invoke(ask(), shared);
  expect(codes(await agent.invoke(ask(), shared))).toEqual(["ok", "ok"]);
});

test("a user's message written into the state starts no new run", async () => {
  const seal = openSeal({ tools, budget: { run: { toolCalls: 2 } } });
  const spy = spyTool("look");
  const nudge = createMiddleware({ name: "nudge", beforeModel: () => ask("Again.") });
  const state = await WAYS_IN.middleware({ seal, tools: [spy], turns: [look], middleware: [nudge] }).invoke(
    ask(),
    config(),
  );
  expect(spy.runs).toHaveLength(2);
  expect(stopOf(state)).toMatchObject({ scope: "run", kind: "toolCalls" });
});

test("a tool's time counts, and a person's does not", async () => {
  const seal = openSeal(
    { tools, budget: { run: { timeMs: 1000 } } },
    {
      onApproval: ({ id }) => void sleep(1100).then(() => approver.approve(id)),
    },
  );
  const approver = await testApprover(seal);
  const spies = [spyTool("drop"), spyTool("look", undefined, () => sleep(1100, "ok"))];
  const agent = WAYS_IN.middleware({
    seal,
    tools: spies,
    turns: [{ name: "drop" }, look, look],
    checkpointer: undefined,
  });
  const state = await agent.invoke(ask(), thread());
  expect(codes(state)).toEqual(["ok", "ok"]);
  expect(stopOf(state).kind).toBe("timeMs");
});

test("a money budget sends nothing to a model with no price", async () => {
  const api = await openDeepSeek([]);
  const agent = agentOn(
    openSeal({ budget: { run: { cny: 1 } } }),
    modelOn(api, ChatDeepSeek, { model: "other" }),
  );
  await expect(agent.invoke(ask())).rejects.toThrow('budget.prices: { "other": { cny:');
  expect(api.requests).toEqual([]);
});

test("a structured response that is asked for again is charged what it used", async () => {
  const answer = (count) => (body) => ({
    calls: [{ name: body.tools.at(-1).function.name, args: { count } }],
  });
  const api = await openDeepSeek((body, index) => answer(index === 0 ? "many" : 2)(body));
  const seal = openSeal({ tools, budget: { run: { tokens: 5000 } } });
  const responseFormat = toolStrategy(z.object({ count: z.number() }));
  const state = await agentOn(seal, modelOn(api), { responseFormat }).invoke(ask(), thread());
  expect(state.structuredResponse).toEqual({ count: 2 });
  expect((await seal.cost("thread")).tokens.total).toBe(billed(api));
});

test.each(["values", "messages"])(
  "deepseekModel is capped and charged when streaming %s",
  async (streamMode) => {
    const api = await openDeepSeek(endless);
    const seal = openSeal({ tools, budget: { run: { tokens: 4000 } } });
    const agent = agentOn(seal, deepseekModel({ apiKey: api.apiKey, baseURL: api.baseURL }));
    for await (const _ of await agent.stream(ask(), { ...config(), streamMode }));
    expect(api.requests.length).toBeGreaterThan(1);
    for (const { body } of api.requests) expect(body.max_tokens).toBeLessThan(4000);
    expect((await seal.cost("thread")).tokens.total).toBe(billed(api));
  },
);

test("with no budget, cost splits hits, misses and output, and nothing is capped", async () => {
  const api = await openDeepSeek([{ calls: [look] }]);
  const seal = openSeal({ tools, budget: { prices: flat } });
  await agentOn(seal, modelOn(api)).invoke(ask(), thread());
  await seal.close();
  const { tokens, usd, cny } = await openSeal({}, { home: seal.home }).cost("thread");
  expect(tokens.cacheHit).toBeGreaterThan(0);
  expect(tokens).toMatchObject({
    cacheHit: billed(api, (usage) => usage.prompt_cache_hit_tokens),
    cacheMiss: billed(api, (usage) => usage.prompt_cache_miss_tokens),
    output: billed(api, (usage) => usage.completion_tokens),
  });
  expect(usd.total).toBeCloseTo(billed(api, dollars), 12);
  expect(cny).toBeUndefined();
  expect(api.requests[0].body.max_tokens).toBeUndefined();
});

test.each([{ usd: -1 }, { usd: undefined }, { dollars: 1 }])("the limit %j is refused", (run) => {
  expect(() => openSeal({ budget: { run } })).toThrow(/budget\.run/);
});

test.each([
  [{ closed: "reset" }, 2],
  [{ stall: "headers" }, 2],
  [{ closed: "end" }, 1],
  [{ status: 503 }, 1],
])("a request that is repeated after %j is charged for %i prompts", async (failure, prompts) => {
  const api = await openDeepSeek([failure, "Whole."]);
  const seal = openSeal({ tools, budget: { thread: { tokens: 1_000_000 } } });
  const model = deepseekModel({ apiKey: api.apiKey, baseURL: api.baseURL, retryDelayMs: 1, stallMs: 500 });
  const { messages } = await agentOn(seal, model).invoke(ask("Go."), config("t"));
  const { prompt_tokens, completion_tokens } = api.requests[1].usage;
  expect(messages.at(-1).text).toBe("Whole.");
  expect((await seal.cost("t")).tokens.total).toBe(prompts * prompt_tokens + completion_tokens);
});
