import { setTimeout as sleep } from "node:timers/promises";
import { deepseekModel, fillInMiddle, runBatch } from "callseal/deepseek";
import { expect, onTestFinished, test } from "vitest";
import { deepseekStandIn } from "../support/deepseek.js";

const OVERLOADED = { content: "Revenue was 1", finish: "insufficient_system_resource" };
const numbers = (length) => Array.from({ length }, (_, index) => String(index));
const echo = (body) => body.messages.at(-1).content;
const statuses = ({ results }) => results.map(({ status }) => status);

async function open(turns) {
  const { baseURL, apiKey, requests, close } = await deepseekStandIn(turns);
  onTestFinished(close);
  return { api: { baseURL, apiKey, retryDelayMs: 1 }, requests };
}

async function streamed(model) {
  let text = "";
  for await (const chunk of await model.stream("Go.")) text += chunk.text;
  return text;
}

test("a batch outlasts a spell of 429s, which cost it nothing", async () => {
  const { api, requests } = await open((body, index) => (index < 30 ? { status: 429 } : echo(body)));
  const { results, spent } = await runBatch(numbers(60), { ...api, maxRetries: 0 });
  expect(results.map(({ text }) => text)).toEqual(numbers(60));
  expect(spent.tokens).toBe(requests.reduce((sum, { usage }) => sum + (usage?.total_tokens ?? 0), 0));
});

test("after a 429, a batch sends at most half as many at once", async () => {
  let [active, peak] = [0, 0];
  const { api } = await open(async (_, index) => {
    if (index < 16) return { status: 429 };
    peak = Math.max(peak, ++active);
    await sleep(150);
    active--;
  });
  expect(statuses(await runBatch(numbers(16), { ...api, concurrency: 16 }))).toEqual(Array(16).fill("done"));
  expect(peak).toBeLessThanOrEqual(9);
});

test("a batch slows to the account's concurrency", async () => {
  let active = 0;
  const { api, requests } = await open(async (body) => {
    if (active >= 4) return { status: 429 };
    active++;
    await sleep(20);
    active--;
    return echo(body);
  });
  const { results } = await runBatch(numbers(100), { ...api, concurrency: 40 });
  expect(results.map(({ text }) => text)).toEqual(numbers(100));
  expect(requests.length).toBeLessThan(220);
});

test.each([
  [{ status: 429 }, { deadlineMs: 50 }],
  [{ status: 429, headers: { "retry-after": "3600" } }, {}],
])("a batch that only gets %j gives up, and says what it never sent", async (turn, options) => {
  const { api } = await open(() => turn);
  const report = await runBatch(numbers(3), { ...api, ...options, concurrency: 1 });
  expect(statuses(report)).toEqual(["failed", "skipped", "skipped"]);
  expect(report.results[2].error).toMatch(/gave up.*429/);
});

test("a stop ends a batch's pause", async () => {
  const { api } = await open(() => ({ status: 429, headers: { "retry-after": "500" } }));
  const report = await runBatch(numbers(2), { ...api, concurrency: 1, signal: AbortSignal.timeout(300) });
  expect(statuses(report)).toEqual(["failed", "skipped"]);
});

test("prompts that always fail cost a batch no others", async () => {
  const { api, requests } = await open((body) => (Number(echo(body)) < 6 ? { status: 500 } : "Yes."));
  const report = await runBatch(numbers(8), { ...api, concurrency: 1, maxRetries: 1 });
  expect(statuses(report)).toEqual([...Array(6).fill("failed"), "done", "done"]);
  expect(requests).toHaveLength(14);
});

test.each([{ closed: "end" }, { closed: "reset" }, { drop: true, reasoning: "" }, OVERLOADED])(
  "%j is asked for again, and then is a coded error",
  async (turn) => {
    const { api } = await open([turn, "Whole."]);
    expect((await deepseekModel(api).invoke("Go.")).text).toBe("Whole.");
    const model = deepseekModel((await open(() => turn)).api);
    await expect(model.invoke("Go.")).rejects.toMatchObject({ code: "service_unavailable" });
  },
);

test("time in the queue does not use up the deadline", async () => {
  const { api } = await open([{ closed: "end", afterMs: 400 }, "Whole."]);
  expect((await fillInMiddle({ ...api, deadlineMs: 300, prompt: "{" })).text).toBe("Whole.");
});

test("a batch repeats closed and overloaded requests, and counts what they used", async () => {
  const { api, requests } = await open([{ closed: "end" }, OVERLOADED, "Whole."]);
  const { results, spent } = await runBatch(["a"], api);
  expect(results).toMatchObject([{ status: "done", text: "Whole." }]);
  expect(spent.tokens).toBe(requests[1].usage.total_tokens + requests[2].usage.total_tokens);
});

test("a stream is repeated only while it has shown no text", async () => {
  const { api } = await open([
    { ...OVERLOADED, content: "" },
    "Whole.",
    OVERLOADED,
    { content: "Half", drop: "reset" },
  ]);
  const model = deepseekModel({ ...api, maxRetries: 1 });
  expect(await streamed(model)).toBe("Whole.");
  await expect(streamed(model)).rejects.toThrow("insufficient_system_resource");
  await expect(streamed(model)).rejects.toMatchObject({ code: "service_unavailable" });
});
