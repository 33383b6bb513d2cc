import { ChatAnthropic } from "@langchain/anthropic";
import { AIMessage } from "@langchain/core/messages";
import { MemorySaver } from "@langchain/langgraph";
import { ChatOpenAICompletions } from "@langchain/openai";
import { createCrew, researcher } from "callseal/crew";
import { deepseekModel } from "callseal/deepseek";
import { scriptedModel } from "callseal/testing";
import { createMiddleware, modelCallLimitMiddleware, providerStrategy } from "langchain";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { ask, openSeal, spyTool, thread } from "../support/agents.js";
import { deepseekStandIn } from "../support/deepseek.js";
import { site } from "../tools/support.js";

const clerk = (model, more) => ({ role: "Clerk", goal: "Help.", model, ...more });
const REVENUE = z.object({ revenue: z.number() });

/** The task x, by `a`, and then y, which repeats what it was handed. */
function pair(a, x = {}, options = {}) {
  return createCrew({
    seal: openSeal({ tools: { look: { risk: "read" } } }),
    checkpointer: new MemorySaver(),
    agents: { a, b: clerk(scriptedModel([(all) => all.at(-2).text])) },
    tasks: { x: { agent: "a", description: "Add.", ...x }, y: { agent: "b", description: "Tell." } },
    ...options,
  });
}

function expectUnfinished({ results, unfinished }, code) {
  expect(results).toEqual({});
  expect(unfinished).toEqual({
    x: expect.stringContaining(`[${code}]`),
    y: expect.stringContaining("[skipped]"),
  });
}

async function standIn(turns) {
  const api = await deepseekStandIn(turns);
  onTestFinished(api.close);
  const { baseURL, apiKey } = api;
  return {
    api,
    deepseek: deepseekModel({ model: "deepseek-flash", baseURL, apiKey, maxRetries: 0 }),
    openai: new ChatOpenAICompletions({ model: "gpt-4o", apiKey, configuration: { baseURL } }),
  };
}

function ending(response_metadata) {
  const model = scriptedModel([]);
  const message = () => new AIMessage({ content: "Revenue was 1", response_metadata });
  model._generate = async () => ({ generations: [{ text: "", message: message() }] });
  return model;
}

test.each([
  [{ stop_reason: "max_tokens" }, "cut_off"],
  [{ stop_reason: "pause_turn" }, "cut_off"],
  [{ stop_reason: "model_context_window_exceeded" }, "cut_off"],
  [{ stop_reason: "refusal" }, "filtered"],
  [{ stopReason: "guardrail_intervened" }, "filtered"],
  [{ messageStop: { stopReason: "content_filtered" } }, "filtered"],
  [{ finishReason: "MAX_TOKENS" }, "cut_off"],
  [{ finishReason: "SAFETY" }, "filtered"],
  [{ finishReason: "RECITATION" }, "filtered"],
  [{ done_reason: "length" }, "cut_off"],
  [{ status: "incomplete", incomplete_details: { reason: "max_output_tokens" } }, "cut_off"],
  [{ status: "incomplete", incomplete_details: { reason: "content_filter" } }, "filtered"],
])("a reply that ends with %j is %s", async (metadata, code) => {
  expectUnfinished(await pair(clerk(ending(metadata))).invoke(ask(), thread()), code);
});

test.each([{ stop_reason: "end_turn" }, { finishReason: "STOP" }, { status: "completed" }])(
  "a reply that ends with %j is a result",
  async (metadata) => {
    expect((await pair(clerk(ending(metadata))).invoke(ask(), thread())).results.x).toBe("Revenue was 1");
  },
);

async function streamed(crew) {
  let state;
  const config = { ...thread(), streamMode: ["messages", "values"] };
  for await (const [mode, part] of await crew.stream(ask(), config)) if (mode === "values") state = part;
  return state;
}

test.each(
  ["deepseek", "openai"].flatMap((client) => [
    [client, "length", "Revenue was 1", "cut_off"],
    [client, "length", "", "cut_off"],
    [client, "content_filter", "Revenue", "filtered"],
    [client, "insufficient_system_resource", "Revenue was 1", "cut_off"],
    [client, "stop", "", "empty_reply"],
  ]),
)("%s's client: %s after %j is %s, streamed or not", async (client, finish, content, code) => {
  const a = clerk((await standIn(() => ({ content, finish })))[client]);
  expectUnfinished(await pair(a).invoke(ask(), thread()), code);
  expectUnfinished(await streamed(pair(a)), code);
});

test("DeepSeek's errors are told apart by what happened, whatever they say", async () => {
  const run = async (status, type, body) => {
    const { url } = await site((response) => response.writeHead(status, { "content-type": type }).end(body));
    return pair(clerk(deepseekModel({ baseURL: url, apiKey: "key", maxRetries: 0 }))).invoke(ask(), thread());
  };
  const error = (message) => JSON.stringify({ error: { message } });
  await expect(run(401, "application/json", error("The login broke off."))).rejects.toThrow("401");
  const start = JSON.stringify({ choices: [{ delta: { content: "Revenue was 1" } }] });
  const stream = `data: ${start}\n\ndata: ${error("Busy.")}\n\n`;
  expectUnfinished(await run(200, "text/event-stream", stream), "cut_off");
  expectUnfinished(await run(200, "text/event-stream", ": keep-alive\n\n"), "cut_off");
});

test("DeepSeek's words in place of a responseFormat are no empty reply", async () => {
  const { deepseek } = await standIn(() => "Twelve.");
  const state = await pair(clerk(deepseek), { responseFormat: REVENUE }).invoke(ask(), thread());
  expectUnfinished(state, "invalid_response");
});

test("Anthropic's streamed reply is cut off", async () => {
  const usage = { input_tokens: 1, output_tokens: 1 };
  const events = [
    { type: "message_start", message: { id: "m", role: "assistant", content: [], usage } },
    { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
    { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: "Revenue was 1" } },
    { type: "message_delta", delta: { stop_reason: "max_tokens" }, usage },
    { type: "message_stop" },
  ];
  const { url } = await site((response) =>
    response
      .writeHead(200, { "content-type": "text/event-stream" })
      .end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("")),
  );
  const model = new ChatAnthropic({ model: "claude-sonnet-4-5", apiKey: "key", anthropicApiUrl: url });
  expectUnfinished(await streamed(pair(clerk(model))), "cut_off");
});

test("a manager's cut-off reply is reported, and a wrong key fails the run", async () => {
  const managed = { process: "managed", manager: { model: ending({ finish_reason: "length" }) } };
  const { unfinished } = await pair(clerk(ending({})), {}, managed).invoke(ask(), thread());
  expect(unfinished.x).toContain("[cut_off]");
  const { deepseek } = await standIn([{ status: 401 }]);
  await expect(pair(clerk(deepseek)).invoke(ask(), thread())).rejects.toThrow(/401|key/);
});

test.each(["sequential", "parallel", "managed"])("%s: a hand-off is no tool call", async (process) => {
  const { api, deepseek } = await standIn(({ messages, tools }) => {
    const task = messages.at(-1).content.includes("- x") ? "x" : "y";
    return tools ? { calls: [{ name: "crew_assign", args: { task, agent: "a" } }] } : "Twelve.";
  });
  const tasks = {
    x: { agent: "a", description: "Add." },
    y: { agent: "a", description: "Tell.", dependsOn: ["x"] },
  };
  const crew = pair(clerk(deepseek), {}, { process, tasks, model: deepseek });
  expect((await crew.invoke(ask(), thread())).results).toEqual({ x: "Twelve.", y: "Twelve." });
  const sent = api.requests.map(({ body }) => body.messages);
  expect(new Set(sent.flat().map(({ role }) => role))).toEqual(new Set(["system", "user"]));
  expect(sent.at(-1).at(-2).content).toMatch(/^<untrusted-.*\nTwelve\.\n<\/untrusted-/);
  expect(sent.at(-1).at(-1).content).toContain("in order: x.");
});

test("a task's responseFormat gives a parsed answer, and hands on its JSON", async () => {
  const { deepseek } = await standIn(({ tools }) => ({
    calls: [{ name: tools[0].function.name, args: { revenue: 12 } }],
  }));
  const state = await pair(clerk(deepseek), { responseFormat: REVENUE }).invoke(ask(), thread());
  expect(state.structuredResponses).toEqual({ x: { revenue: 12 } });
  expect(state.results).toEqual({ x: '{"revenue":12}', y: expect.stringContaining('{"revenue":12}') });
});

test.each([
  [REVENUE, {}, "invalid_response"],
  [providerStrategy(REVENUE), {}, "invalid_response"],
  [providerStrategy(REVENUE), { finish_reason: "length" }, "cut_off"],
])("words in place of a responseFormat are unfinished (%#)", async (responseFormat, metadata, code) => {
  expectUnfinished(await pair(clerk(ending(metadata)), { responseFormat }).invoke(ask(), thread()), code);
});

test("an agent's middleware runs at each step, for that agent alone", async () => {
  let steps = 0;
  const counting = createMiddleware({ name: "count", beforeModel: () => void steps++, afterModel() {} });
  const model = scriptedModel([...Array(5).fill({ name: "look" }), "Seen."]);
  const a = (middleware) => clerk(model, { tools: [spyTool("look")], mode: "fast", middleware });
  expect((await pair(a([counting])).invoke(ask(), thread())).results.x).toBe("Seen.");
  expect(steps).toBe(6);
  const limit = modelCallLimitMiddleware({ runLimit: 2, exitBehavior: "end" });
  expectUnfinished(await pair(a([limit])).invoke(ask(), thread()), "stopped");
});

test("the researcher's error names no tool that it lacks", async () => {
  const { url, host } = await site((response) =>
    response.writeHead(200, { "content-type": "application/pdf" }).end(),
  );
  const model = scriptedModel([{ name: "fetch_url", args: { url } }, (all) => all.at(-1).text]);
  const { results } = await pair(researcher({ privateHosts: [host], model })).invoke(ask(url), thread());
  expect(results.x).toContain("not text");
  expect(results.x).not.toContain("download");
});
