import { MemorySaver } from "@langchain/langgraph";
import { createSecuredAgent } from "callseal";
import { cacheCompiler, deepseekModel, watchCache } from "callseal/deepseek";
import { expect, onTestFinished, test, vi } from "vitest";
import { ask, openSeal, spyTool, thread } from "../support/agents.js";
import { deepseekStandIn } from "../support/deepseek.js";
import { scratchFolder } from "../support/scratch.js";
import { longRun } from "./cache-run.js";

const fn = (name, description = "") => ({ type: "function", function: { name, description } });
const [system, user, reply] = ["system", "user", "assistant"].map((role) => ({ role, content: role }));
const base = { model: "deepseek-flash", tools: [fn("a"), fn("b")], messages: [system, user] };

test.each([
  [{ model: "deepseek-v4-pro" }, "The model changed to deepseek-v4-pro."],
  [{ tools: [fn("a"), fn("b"), fn("c")] }, 'The tool "c" was added.'],
  [{ tools: [fn("b")] }, 'The tool "a" was removed.'],
  [{ tools: [fn("b"), fn("a")] }, 'The tool "a" moved.'],
  [{ tools: [fn("a"), fn("b", "new")] }, 'The tool "b" changed its description or schema.'],
  [{ messages: [{ ...system, content: "It is 12:01." }, user] }, "The system text changed."],
  [{ messages: [system, { ...user, content: "other" }] }, "Message 1 (user) was changed or removed."],
])("the compiler names a break (%#)", (change, message) => {
  const compiler = cacheCompiler();
  compiler.predict(base);
  expect(compiler.predict({ ...base, ...change })).toMatchObject({ hitTokens: 0, broke: { message } });
});

test("a request that extends the last one hits, and another conversation breaks nothing", () => {
  const compiler = cacheCompiler();
  const first = compiler.predict(base, "one");
  expect(compiler.predict({ ...base, tools: [] }, "two").broke).toBeUndefined();
  const next = compiler.predict({ ...base, messages: [system, user, reply, user] }, "one");
  expect(next.broke).toBeUndefined();
  expect(next.hitTokens).toBeGreaterThan(first.missTokens);
});

test("over 50 steps each request extends the last, and the simulated hit rate is at least 95%", async () => {
  const run = await longRun({ home: scratchFolder() });
  expect(run).toMatchObject({ requests: 51, breaks: [], predictedBreaks: [] });
  expect(run.simulated).toBeGreaterThanOrEqual(0.95);
  expect(run.predicted).toBeCloseTo(run.simulated, 2);
});

test("only a compression breaks the prefix, and the compiler sees it", async () => {
  const run = await longRun({ home: scratchFolder(), steps: 25, maxTokens: 8000 });
  expect(run.breaks).toHaveLength(1);
  expect(run.predictedBreaks).toEqual(run.breaks);
});

async function twoTurns(modelOf, orders) {
  const api = await deepseekStandIn([{ calls: [{ name: "a" }] }]);
  onTestFinished(api.close);
  const checkpointer = new MemorySaver();
  const breaks = [];
  const callbacks = [watchCache(({ broke }) => broke && breaks.push(broke.message))];
  for (const names of orders) {
    const seal = openSeal({ tools: { "*": { risk: "read" } } });
    const tools = names.map((name) => spyTool(name));
    await createSecuredAgent({ model: modelOf(api), tools, seal, checkpointer }).invoke(ask(), {
      ...thread(),
      callbacks,
    });
  }
  return { breaks, last: api.requests.at(-1).usage };
}

test("a new agent with its tools in another order still hits, by default", async () => {
  onTestFinished(() => vi.unstubAllEnvs());
  const byName = ({ baseURL, apiKey }) => {
    vi.stubEnv("DEEPSEEK_BASE_URL", baseURL).stubEnv("DEEPSEEK_API_KEY", apiKey);
    return "deepseek:deepseek-flash";
  };
  const { breaks, last } = await twoTurns(byName, [
    ["a", "b"],
    ["b", "a"],
  ]);
  expect(breaks).toEqual([]);
  expect(last.prompt_cache_hit_tokens).toBeGreaterThan(last.prompt_cache_miss_tokens);
});

test("watchCache names a tool that an agent gained", async () => {
  const model = ({ baseURL, apiKey }) => deepseekModel({ baseURL, apiKey });
  expect((await twoTurns(model, [["a"], ["a", "b"]])).breaks).toEqual(['The tool "b" was added.']);
});
