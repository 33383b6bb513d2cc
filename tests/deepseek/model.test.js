import { fileURLToPath } from "node:url";
import { MemorySaver } from "@langchain/langgraph";
import { createSecuredAgent } from "callseal";
import { deepseekModel } from "callseal/deepseek";
import { testApprover } from "callseal/testing";
import fc from "fast-check";
import { providerStrategy } from "langchain";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { ask, openSeal, spyTool, thread } from "../support/agents.js";
import { deepseekStandIn } from "../support/deepseek.js";
import { runNode } from "../support/workers.js";
import { MODES } from "./model-modes.js";

const DSML = 'Paying. <｜DSML｜tool_calls><｜DSML｜invoke name="pay">';
const pay = (args) => ({ calls: [{ name: "pay", args }] });
const answer = (args) => (body) => ({ calls: [{ name: body.tools.at(-1).function.name, args }] });
const Total = z.object({ total: z.number() });

async function setUp(turns, options = {}) {
  const api = await deepseekStandIn(
    Array.isArray(turns)
      ? (body, index) => (typeof turns[index] === "function" ? turns[index](body) : turns[index])
      : turns,
  );
  onTestFinished(api.close);
  const model = deepseekModel({ baseURL: api.baseURL, apiKey: api.apiKey, retryDelayMs: 1, ...options });
  return { ...api, model, statuses: () => api.requests.map(({ status }) => status) };
}

function agentOn(model, { schema, risk = "read", ...options } = {}) {
  const tool = spyTool("pay", schema);
  const seal = openSeal({ tools: { pay: { risk } } });
  const agent = createSecuredAgent({
    model,
    tools: [tool],
    seal,
    checkpointer: new MemorySaver(),
    ...options,
  });
  return { agent, runs: tool.runs, state: async () => (await agent.graph.getState(thread())).values };
}

test("a thinking loop pauses for a passkey and resumes in a new process, in every mode", async () => {
  const api = await setUp(({ messages }) =>
    messages.at(-1).role === "tool"
      ? "Paid."
      : { reasoning: `Why ${messages.at(-1).content}`, ...pay({ n: 1 }) },
  );
  const seal = openSeal({ tools: { pay: { risk: "destructive" } } });
  const approver = await testApprover(seal);
  const script = fileURLToPath(new URL("./model-agent.js", import.meta.url));
  const step = (name) => runNode(script, seal.home, name, api.baseURL, api.apiKey);
  expect(await step("start")).toMatchObject({ status: 0, stdout: "[]\n" });
  for (const { id } of await seal.pending()) await approver.approve(id);
  expect(JSON.parse((await step("resume")).stdout)).toHaveLength(6);
  expect(api.statuses()).toEqual(Array(12).fill(200));
  const sentBack = api.requests.slice(6).map(({ body }) => body.messages.at(-2).reasoning_content);
  expect(sentBack).toEqual(Object.keys(MODES).map((mode) => `Why ${mode}`));
}, 90_000);

describe.each(Object.entries(MODES))("%s", (_mode, run) => {
  test("a bare 429 is retried, DSML is asked for again, and usage covers both attempts", async () => {
    const api = await setUp([{ status: 429 }, { content: DSML, chunkSize: 1 }, pay({ n: 1 })]);
    const { agent, runs, state } = agentOn(api.model);
    expect(JSON.stringify(await run(agent, ask(), thread()))).not.toContain("DSML");
    expect(runs).toEqual([{ n: 1 }]);
    expect(api.statuses()).toEqual([429, 200, 200, 200]);
    const [, first, second, last] = api.requests.map(({ usage }) => usage);
    const { messages } = await state();
    expect(messages[1].usage_metadata.total_tokens).toBe(first.total_tokens + second.total_tokens);
    expect(messages.at(-1).response_metadata).toMatchObject({ usage: last, thinking: { enabled: true } });
    expect(messages.at(-1).usage_metadata.input_token_details.cache_read).toBe(first.prompt_tokens);
  });

  test.each([
    ["a schema", Total],
    ["providerStrategy", providerStrategy(Total)],
  ])("responseFormat as %s takes only a whole answer", async (_name, responseFormat) => {
    const api = await setUp([pay({}), "Twelve.", answer('{"total":1'), answer({ total: 12 })]);
    const answers = [];
    const note = { name: "note", afterAgent: (state) => void answers.push(state.structuredResponse) };
    const { agent } = agentOn(api.model, { responseFormat, middleware: [note] });
    await run(agent, ask(), thread());
    expect(answers).toEqual([{ total: 12 }]);
    expect(api.requests[1].body.tools).toEqual(api.requests[0].body.tools);
  });

  test.each(['{"n":1', '{"n":1,"n":2}'])("%s never runs, and the next call does", async (broken) => {
    const api = await setUp([pay(broken), pay('{"n":12,}')]);
    const { agent, runs } = agentOn(api.model);
    await run(agent, ask(), thread());
    expect(runs).toEqual([{ n: 12 }]);
    expect(api.statuses()).toEqual([200, 200, 200]);
  });

  test("strict mode maps nulls back and enforces what it dropped", async () => {
    const schema = z.object({
      to: z.string().max(3),
      memo: z.string().nullish(),
      lines: z.array(z.object({ note: z.string().optional() })).min(1),
    });
    const call = (to) => pay({ to, memo: null, lines: [{ note: null }] });
    const api = await setUp([call("robert"), call("bob")], { strict: true });
    const { agent, runs } = agentOn(api.model, { schema });
    await run(agent, ask(), thread());
    expect(runs).toEqual([{ to: "bob", memo: null, lines: [{}] }]);
    expect(api.requests[1].body.messages.at(-1).content).toContain("#/to");
    expect(api.requests[0].body.tools[0].function.strict).toBe(true);
  });
});

test("no split of a stream shows DSML or loses other text", async () => {
  let turn;
  const { model } = await setUp((body) => (body.messages.length > 1 ? "Again." : turn));
  const texts = fc
    .array(fc.constantFrom("<", "</", "｜", "|", "DS", "a", "<think>"))
    .map((parts) => parts.join(""));
  await fc.assert(
    fc.asyncProperty(
      texts,
      fc.constantFrom("", "<｜DSML｜x>", "</|DSML|x>"),
      fc.integer({ min: 1, max: 9 }),
      async (text, tag, chunkSize) => {
        turn = { content: text + tag, chunkSize };
        expect((await model.invoke("Go.")).text).toBe(tag || !text ? `${text}Again.` : text);
      },
    ),
    { seed: 1, numRuns: 40 },
  );
});

test("asking again is bounded, and stays within the call's tokens", async () => {
  const { model, requests } = await setUp(() => DSML);
  await expect(model.invoke("Go.")).rejects.toThrow("3 attempts");
  expect((await model.invoke("Go.", { maxTokens: 40 })).response_metadata.finish_reason).toBe("length");
  expect(requests).toHaveLength(4);
});

test.each([true, false])("withStructuredOutput works with thinking %s", async (thinking) => {
  const { model, requests } = await setUp([answer({ total: 12 })], { thinking });
  expect(await model.withStructuredOutput(Total).invoke("Sum.")).toEqual({ total: 12 });
  expect("tool_choice" in requests[0].body).toBe(!thinking);
});

test("strict mode follows a schema that refers to itself", async () => {
  const Step = z.object({
    note: z.string().optional(),
    get next() {
      return Step.nullish();
    },
  });
  const { model } = await setUp([answer({ note: "a", next: { note: null, next: null } })], { strict: true });
  expect(await model.withStructuredOutput(z.toJSONSchema(Step)).invoke("Go.")).toEqual({
    note: "a",
    next: { next: null },
  });
});

test("strict mode gives each branch of a union a type", async () => {
  const { model, requests } = await setUp([answer({ home: null, size: null })], { strict: true });
  const place = { type: "object", properties: { city: { type: "string" } }, required: ["city"] };
  const size = { description: "How big.", anyOf: [{ type: "string" }, { type: "number" }] };
  const schema = { type: "object", properties: { home: { $ref: "#/$defs/place" }, size }, $defs: { place } };
  expect(await model.withStructuredOutput(schema).invoke("Go.")).toEqual({});
  expect(requests[0].body.tools[0].function.parameters.properties).toEqual({
    home: { anyOf: [{ ...place, additionalProperties: false }, { type: "null" }] },
    size: { ...size, anyOf: [...size.anyOf, { type: "null" }] },
  });
});

test("effort and modelSettings reach the wire", async () => {
  const { model, requests } = await setUp([], { effort: "max", maxTokens: 99 });
  const cap = {
    name: "cap",
    wrapModelCall: (request, handler) => handler({ ...request, modelSettings: { maxTokens: 50 } }),
  };
  await agentOn(model, { middleware: [cap] }).agent.invoke(ask(), thread());
  expect(requests[0].body).toMatchObject({
    thinking: { type: "enabled" },
    reasoning_effort: "max",
    max_tokens: 50,
  });
});

test.each([
  ["read", "normal", "Go.", false, "small"],
  ["read", "normal", "x".repeat(1000), true, "characters"],
  ["read", "low", "x".repeat(1000), false, "latency"],
  ["write", "low", "Go.", true, '"pay" is risky'],
])(
  "auto routes a %s tool at %s latency, and keeps its choice (%#)",
  async (risk, latency, task, enabled, reason) => {
    const { model, requests } = await setUp([], { thinking: "auto", latency });
    const { agent } = agentOn(model, { risk });
    await agent.invoke(ask(task), thread());
    const { messages } = await agent.invoke(ask("Thanks."), thread());
    expect(messages.at(-1).response_metadata.thinking).toEqual({
      enabled,
      reason: expect.stringContaining(reason),
    });
    expect(requests[1].usage.prompt_cache_hit_tokens).toBeGreaterThan(requests[0].usage.prompt_tokens);
  },
);

test.each([
  [{ status: 422 }, "answered 422", 1],
  [{ status: 402 }, "Top up", 1],
  [{ status: 307, headers: { location: "/elsewhere" } }, "Redirects", 1],
  [{ status: 429, headers: { "retry-after": "3600" } }, "answered 429", 1],
  [{ status: 503 }, "answered 503", 2],
  [{ stall: "headers" }, "stalled", 2],
  [{ stall: true }, "stalled", 1],
  [{ drop: true, ...pay({}) }, "broke off", 1],
])("%j fails with its cause", async (turn, message, count) => {
  const { model, requests } = await setUp(() => turn, { maxRetries: 1, ...(turn.stall && { stallMs: 700 }) });
  await expect(model.invoke("Go.")).rejects.toMatchObject({
    name: "CallsealError",
    message: expect.stringContaining(message),
  });
  expect(requests).toHaveLength(count);
});

test("the breaker stops requests to a failing API", async () => {
  const { model, requests } = await setUp(() => ({ status: 500 }), { maxRetries: 0, breakAfter: 1 });
  await expect(model.invoke("Go.")).rejects.toThrow("500");
  await expect(model.invoke("Go.")).rejects.toThrow("paused");
  expect(requests).toHaveLength(1);
});

test("a missing key, a wrong option and a schema that cannot be strict are named", async () => {
  vi.stubEnv("DEEPSEEK_API_KEY", "");
  onTestFinished(() => vi.unstubAllEnvs());
  const { model, baseURL } = await setUp([], { strict: true });
  expect(() => deepseekModel({ baseURL })).toThrow("export DEEPSEEK_API_KEY=");
  expect(() => deepseekModel({ baseURL, streaming: true })).toThrow("streaming");
  const open = z.object({ tags: z.record(z.string(), z.string()) });
  await expect(model.withStructuredOutput(open).invoke("Go.")).rejects.toThrow("extract.tags");
  const empty = z.object({ extra: z.object({}) });
  await expect(model.withStructuredOutput(empty).invoke("Go.")).rejects.toThrow("extract.extra");
  expect(() => model.bindTools([{ type: "deepseek_web_search" }])).toThrow("only function tools");
});
