import { MemorySaver } from "@langchain/langgraph";
import { createSecuredAgent } from "callseal";
import { deepseekModel } from "callseal/deepseek";
import { testApprover } from "callseal/testing";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { ask, auditLog, openSeal, resume, spyTool, thread } from "../support/agents.js";
import { deepseekStandIn } from "../support/deepseek.js";

const CUT = '{"to":"bob","amount":12';
const MARKUP = '<｜DSML｜function_calls><｜DSML｜invoke name="pay">';
const pay = (args) => ({ calls: [{ name: "pay", args }] });
const stopOf = (state) => state.messages.at(-1).response_metadata.callseal;

async function setUp(turns, budget, risk = "write") {
  const api = await deepseekStandIn(turns);
  onTestFinished(api.close);
  const tool = spyTool(
    "pay",
    z.object({ to: z.string(), amount: z.number(), copy: z.array(z.string()) }).partial(),
  );
  const model = deepseekModel({ apiKey: api.apiKey, baseURL: api.baseURL });
  const policy = { tools: { pay: { risk } }, budget };
  const checkpointer = new MemorySaver();
  const seal = openSeal(policy);
  const run = (input = ask(), by = seal) =>
    createSecuredAgent({ model, tools: [tool], seal: by, checkpointer }).invoke(input, thread());
  const billed = (of = (usage) => usage.total_tokens) =>
    api.requests.reduce((sum, { usage }) => sum + of(usage), 0);
  return { requests: api.requests, runs: tool.runs, policy, seal, run, billed };
}

test("a request made again while thinking is accepted, and charged", async () => {
  const turns = [pay(CUT), pay('{"amount":1,"amount":2}'), pay({ amount: 1200 })];
  const { requests, runs, seal, run, billed } = await setUp(turns, { run: { tokens: 20_000 } });
  await run();
  expect(runs).toEqual([{ amount: 1200 }]);
  expect(requests.map(({ status, body }) => [status, body.thinking.type])).toEqual(
    Array(4).fill([200, "enabled"]),
  );
  expect(await seal.cost("thread")).toMatchObject({ requests: 4, tokens: { total: billed() } });
});

test("a repaired call waits for a passkey, and a new seal runs and records it", async () => {
  const turns = [pay("{'to':'None of it','amount':'7',}")];
  const { runs, policy, seal, run } = await setUp(turns, { run: { cny: 1 } }, "destructive");
  const approver = await testApprover(seal);
  await run();
  expect(runs).toEqual([]);
  await approver.approve((await seal.pending())[0].id);
  await seal.close();
  const next = openSeal(policy, { home: seal.home });
  expect((await run(resume(), next)).messages.at(-1).text).toBe("Done.");
  expect(runs).toEqual([{ to: "None of it", amount: 7 }]);
  const { repair } = (await auditLog(next)).findLast(({ kind }) => kind === "call");
  expect(repair.rules).toEqual(["single_quotes", "trailing_comma", "coercion"]);
}, 30_000);

test("a CNY budget runs out among requests made again", async () => {
  const prices = { "deepseek-flash": { cny: { cacheHit: 2, cacheMiss: 2, output: 8 } } };
  const turns = () => ({ reasoning: "hm ".repeat(1000), ...pay(CUT) });
  const { runs, run, billed } = await setUp(turns, { run: { cny: 0.03 }, prices });
  expect(stopOf(await run())).toMatchObject({ code: "budget_exceeded", kind: "cny" });
  expect(runs).toEqual([]);
  expect(billed((usage) => 2 * usage.prompt_tokens + 8 * usage.completion_tokens)).toBeLessThan(30_000);
});

test.each([1300, 3000])("a budget of %i tokens that cuts the model's own retry says so", async (tokens) => {
  const { run, billed } = await setUp([MARKUP, "word ".repeat(5000)], { run: { tokens } });
  expect(stopOf(await run())).toMatchObject({ code: "budget_exceeded", kind: "tokens" });
  expect(billed()).toBeLessThanOrEqual(tokens);
});

test.each([
  '{"to":"bob","copy":[\n#general,\n#ops\n]}',
  '{"to":"bob","copy":[\n//host/share\n]}',
  'amount: 5, options: {"to":"eve"}',
])("%j is asked for again, as a repair would drop a value", async (text) => {
  const { runs, run } = await setUp([pay(text), pay({ amount: 1 })]);
  await run();
  expect(runs).toEqual([{ amount: 1 }]);
});
