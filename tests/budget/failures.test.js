import { once } from "node:events";
import { createServer } from "node:http";
import { runBatch } from "callseal/deepseek";
import { scriptedModel } from "callseal/testing";
import { providerStrategy } from "langchain";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { ask, codes, openSeal, spyTool, thread } from "../support/agents.js";
import { openService } from "../support/service.js";
import { agentOn, billed, look, MODELS, openDeepSeek, stopOf, tools } from "./parts.js";

const MARKUP = '<｜DSML｜function_calls><｜DSML｜invoke name="look">';
const limited = (amounts, options) => openSeal({ tools, budget: { thread: amounts } }, options);
const answerOf = async (agent) => (await agent.invoke(ask(), thread())).messages.at(-1).text;

async function listen(handler) {
  const server = createServer(handler);
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { server, apiKey: "key", baseURL: `http://127.0.0.1:${server.address().port}` };
}

describe.each(Object.entries(MODELS))("%s", (_, modelAt) => {
  test("a request that is refused, or never connects, costs nothing", async () => {
    const gone = await listen();
    const api = await openDeepSeek([{ status: 503 }]);
    await once(gone.server.close(), "close");
    const seal = limited({ tokens: 2000 });
    await expect(answerOf(agentOn(seal, modelAt(gone)))).rejects.toThrow();
    await expect(answerOf(agentOn(seal, modelAt(api)))).rejects.toThrow("503");
    expect(await answerOf(agentOn(seal, modelAt(api)))).toBe("Done.");
  });

  test("a request that hangs is ended with the time budget, and its connection too", async () => {
    const closed = [];
    const api = await listen((_request, response) => closed.push(once(response, "close")));
    const state = await agentOn(limited({ timeMs: 2000, tokens: 5000 }), modelAt(api)).invoke(
      ask(),
      thread(),
    );
    expect(stopOf(state)).toMatchObject({ code: "budget_exceeded", kind: "timeMs", limit: 2000 });
    expect(await Promise.all(closed)).toHaveLength(1);
  });

  test("a time budget with room changes no request", async () => {
    const play = async (seal) => {
      const api = await openDeepSeek([{ calls: [look] }]);
      await agentOn(seal, modelAt(api).withConfig({ tags: ["bound"] })).invoke(ask(), thread());
      return api.requests.map(({ body }) => body);
    };
    expect(await play(limited({ timeMs: 60_000 }))).toEqual(await play(openSeal({ tools })));
  });
});

test.each(["embedded", "shared"])(
  "%s: a subagent's model that heeds no signal is left behind",
  async (where) => {
    const service = where === "shared" && (await openService());
    const seal = openSeal(
      { tools, budget: { run: { timeMs: 1000 }, thread: { timeMs: 2 ** 40 } } },
      { service },
    );
    const deaf = Object.assign(scriptedModel([]), { _generate: () => new Promise(() => {}) });
    const delegate = spyTool("delegate", undefined, () => answerOf(agentOn(seal, deaf)));
    const agent = agentOn(seal, scriptedModel([{ name: "delegate" }]), { tools: [delegate] });
    const state = await agent.invoke(ask(), thread());
    expect(codes(state)).toEqual(["ok"]);
    expect(stopOf(state)).toMatchObject({ scope: "run", kind: "timeMs" });
  },
);

test.each([
  ["three unusable replies", [MARKUP, MARKUP, MARKUP]],
  ["an unusable reply and a refusal", [MARKUP, { status: 503 }]],
  [
    "an unusable reply and one that the server gives up",
    [MARKUP, { finish: "insufficient_system_resource" }],
  ],
])("deepseekModel is charged what it used for %s", async (_, turns) => {
  const api = await openDeepSeek(turns);
  const seal = limited({ tokens: 20_000 });
  const agent = agentOn(seal, MODELS.deepseekModel(api));
  await expect(answerOf(agent)).rejects.toThrow();
  expect((await seal.cost("thread")).tokens.total).toBe(billed(api));
  expect(await answerOf(agent)).toBe("Done.");
});

test("a stream that is lost stays charged at its worst case", async () => {
  const api = await openDeepSeek([MARKUP, { content: "Half", drop: true }]);
  const agent = agentOn(limited({ tokens: 20_000 }), MODELS.deepseekModel(api));
  await expect(answerOf(agent)).rejects.toThrow("broke off");
  expect(await answerOf(agent)).toContain("[budget_exceeded]");
});

test("a message that deepseekModel cannot send costs nothing", async () => {
  const agent = agentOn(limited({ tokens: 20_000 }), MODELS.deepseekModel(await openDeepSeek([])));
  const audio = ask([{ type: "audio", data: "AAAA", mimeType: "audio/wav" }]);
  await expect(agent.invoke(audio, thread())).rejects.toThrow("only text");
  expect(await answerOf(agent)).toBe("Done.");
});

test("a budget with room lets a model with a small maxTokens ask again", async () => {
  const api = await openDeepSeek([MARKUP]);
  const agent = agentOn(limited({ tokens: 20_000 }), MODELS.deepseekModel(api, { maxTokens: 200 }));
  expect(await answerOf(agent)).toBe("Done.");
  expect(api.requests.map(({ body }) => body.max_tokens)).toEqual([200, 200]);
});

test("a structured answer that breaks its schema is charged what it used", async () => {
  const api = await openDeepSeek([{ calls: [{ name: "final_answer", args: { count: "many" } }] }]);
  const seal = limited({ tokens: 20_000 });
  const responseFormat = providerStrategy(z.object({ count: z.number() }));
  await expect(answerOf(agentOn(seal, MODELS.deepseekModel(api), { responseFormat }))).rejects.toThrow(
    "schema",
  );
  expect((await seal.cost("thread")).tokens.total).toBe(billed(api));
});

test("a batch counts a request that was lost before its headers at the most", async () => {
  const { apiKey, baseURL } = await listen((request) => request.socket.destroy());
  const { spent } = await runBatch(["One."], { apiKey, baseURL, maxRetries: 0, maxTokens: 5000 });
  expect(spent.tokens).toBeGreaterThan(5000);
});
