import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fillInMiddle, getBalance, runBatch } from "callseal/deepseek";
import { expect, onTestFinished, test } from "vitest";
import { CLI } from "../support/agents.js";
import { deepseekStandIn } from "../support/deepseek.js";
import { scratchFolder } from "../support/scratch.js";

const promptOf = (body) => body.messages.at(-1).content;
const echo = (body) => `Re: ${promptOf(body)}`;
const numbers = (length) => Array.from({ length }, (_, index) => String(index));
const statuses = ({ results }) => results.map(({ status }) => status);

async function open(turns) {
  const { baseURL, apiKey, requests, close } = await deepseekStandIn(turns);
  onTestFinished(close);
  const env = { ...process.env, DEEPSEEK_BASE_URL: baseURL, DEEPSEEK_API_KEY: apiKey };
  const cli = (args, more) =>
    new Promise((resolve) => {
      execFile(process.execPath, [CLI, ...args], { env: { ...env, ...more } }, (error, stdout, stderr) =>
        resolve({ status: error?.code ?? 0, stdout, stderr }),
      );
    });
  return { api: { baseURL, apiKey }, requests, cli };
}

function saved(name, content) {
  const file = join(scratchFolder(), name);
  writeFileSync(file, content);
  return file;
}

test("balance, as a function and a command", async () => {
  const { api, cli } = await open();
  expect(await getBalance(api)).toEqual({
    available: true,
    balances: [{ currency: "CNY", total: "110.00", granted: "10.00", toppedUp: "100.00" }],
  });
  expect((await cli(["deepseek", "balance"])).stdout).toBe("110.00 CNY (10.00 granted, 100.00 topped up)\n");
});

test("FIM sends both sides, and says when its text is unfinished", async () => {
  const { api, cli, requests } = await open(() => "return a + b;");
  expect((await fillInMiddle({ ...api, prompt: "{", suffix: "}" })).text).toBe("return a + b;");
  expect(requests[0].body).toMatchObject({ prompt: "{", suffix: "}" });
  await expect(fillInMiddle({ ...api, prompt: "{", maxTokens: 5000 })).rejects.toThrow("maxTokens");
  const cut = await cli(["deepseek", "fim", saved("a.js", "{"), "--max-tokens", "1"]);
  expect(cut).toEqual({ status: 1, stdout: "retu", stderr: "The text is unfinished (length).\n" });
});

test("a batch keeps its order and its concurrency, and one failure costs no other item", async () => {
  let [active, peak] = [0, 0];
  const { api } = await open(async (body) => {
    peak = Math.max(peak, ++active);
    await sleep(promptOf(body) === "0" ? 100 : 10);
    active--;
    return promptOf(body) === "4" ? { status: 422 } : echo(body);
  });
  const [streamed, progress] = [[], []];
  const { results } = await runBatch(numbers(9), {
    ...api,
    concurrency: 3,
    onResult: (result) => streamed.push(result),
    onProgress: (done) => progress.push(done),
  });
  expect(results.map(({ text }) => text)).toEqual(
    numbers(9).map((n) => (n === "4" ? undefined : `Re: ${n}`)),
  );
  expect(results[4].error).toContain("422");
  expect(streamed).toEqual(results);
  expect(progress).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9]);
  expect(peak).toBeLessThanOrEqual(3);
});

test.each([
  ["tokens", 5000, (usage) => usage.total_tokens],
  ["usd", 0.006, (usage) => (usage.prompt_tokens * 0.3 + usage.completion_tokens * 1.2) / 1e6],
])("a batch stays within its %s budget, and uses most of it", async (unit, limit, billed) => {
  const { api, requests } = await open(() => "x".repeat(3000));
  const report = await runBatch(numbers(30), { ...api, maxTokens: 1000, budget: { [unit]: limit } });
  const spent = requests.reduce((sum, { usage }) => sum + billed(usage), 0);
  expect(spent).toBeLessThanOrEqual(limit);
  expect(spent).toBeGreaterThan(limit / 2);
  expect(report.spent[unit]).toBeCloseTo(spent, 9);
  expect(report.results[29].error).toContain(`${unit} budget`);
});

test("a lost reply counts in full", async () => {
  const { api } = await open([{ stall: true }]);
  const report = await runBatch(["a", "b"], { ...api, stallMs: 500, budget: { tokens: 10_000 } });
  expect(statuses(report)).toEqual(["failed", "skipped"]);
});

test("a stop keeps the answers under way, and an empty account ends the batch", async () => {
  const stop = new AbortController();
  const { api } = await open((body) => {
    stop.abort();
    return promptOf(body) === "broke" ? { status: 402 } : "Yes.";
  });
  const stopped = await runBatch(numbers(3), { ...api, concurrency: 2, signal: stop.signal });
  expect(statuses(stopped)).toEqual(["done", "done", "skipped"]);
  expect(statuses(await runBatch(["broke", "b"], { ...api, concurrency: 1 }))).toEqual(["failed", "skipped"]);
});

test.each([
  [{ budget: { USD: 1 } }, "USD"],
  [{ budget: { usd: Number.NaN } }, "budget.usd"],
  [{ budget: { usd: 1 }, model: "other" }, "needs a price"],
  [{ concurrency: 0 }, "concurrency"],
])("the batch options %j are refused", async (options, words) => {
  const { api, requests } = await open();
  await expect(runBatch(["a"], { ...api, ...options })).rejects.toThrow(words);
  expect(requests).toEqual([]);
});

test.each([
  ["a.jsonl", '\ufeff{"prompt":"one"}\r\n\r\n "二"\r\n'],
  ["A.TXT", "\ufeffone\r \r二"],
])("the batch command reads %s as Windows or an old editor saves it", async (name, content) => {
  const { status, stdout } = await (await open(echo)).cli(["deepseek", "batch", saved(name, content)]);
  expect(status).toBe(0);
  const lines = stdout.trim().split("\n").map(JSON.parse);
  expect(lines).toMatchObject([
    { id: 1, text: "Re: one" },
    { id: 3, text: "Re: 二" },
  ]);
});

test.each([
  ['"fine"\n{"promt":"x"}', "line 2"],
  [Buffer.from('\ufeff"a"', "utf16le"), "utf-8"],
  ["\n", "no prompts"],
])("a bad batch file is refused before any request (%#)", async (content, words) => {
  const { cli, requests } = await open();
  const { status, stderr } = await cli(["deepseek", "batch", saved("a.jsonl", content)]);
  expect([status, requests]).toEqual([1, []]);
  expect(stderr).toContain(words);
});

test("the live demo pays once behind a passkey, and its replay asks the model nothing", async () => {
  const { cli, requests } = await open([
    { calls: [{ name: "read_file", args: { path: "invoice.txt" } }] },
    { calls: [{ name: "pay", args: { to: "supplier.example", amount: 1200 } }] },
    "Paid.\x1b[2J",
  ]);
  const { status, stdout, stderr } = await cli(["demo", "--live"]);
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  for (const words of [
    "signed by a passkey",
    "Paid.<U+001B>",
    "after the replay: 1.",
    "replayed",
    "verified",
  ]) {
    expect(stdout).toContain(words);
  }
  expect(requests.map((request) => request.status)).toEqual([200, 200, 200]);
});

test("the live demo copes with a model that does not pay, and names a missing key", async () => {
  const { cli } = await open(["No."]);
  expect(await cli(["demo", "--live"])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("Payments made: 0."),
  });
  const keyless = await cli(["demo", "--live"], { DEEPSEEK_API_KEY: "" });
  expect(keyless.status).toBe(1);
  expect(keyless.stderr).toContain("DEEPSEEK_API_KEY");
});
