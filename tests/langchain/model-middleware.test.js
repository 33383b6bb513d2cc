import { scriptedModel } from "callseal/testing";
import {
  llmToolSelectorMiddleware,
  modelCallLimitMiddleware,
  modelFallbackMiddleware,
  modelRetryMiddleware,
  summarizationMiddleware,
  toolCallLimitMiddleware,
  toolEmulatorMiddleware,
} from "langchain";
import { describe, expect, test } from "vitest";
import { TOKEN } from "../secrets/support.js";
import { ask, openSeal, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { AGENT, asBare, KEY, sealed, TRUSTED, UNCONFINED } from "./as-bare.js";
import { READ } from "./way.js";

const secrets = { K: KEY };
const POLICY = { look: TRUSTED, act: UNCONFINED };
const look = { name: "look" };
const act = { name: "act" };
const shape = ({ messages }) => messages.map(({ type, text }) => `${type}: ${text}`);

/** A model that notes what it is sent, and reports 100 tokens for each reply. */
function metered(turns, fail = () => undefined) {
  const model = scriptedModel(turns);
  const generate = model._generate.bind(model);
  const seen = [];
  return Object.assign(model, {
    seen,
    maxTokens: 100,
    async _generate(messages) {
      seen.push(messages.map(({ text }) => text).join("\n"));
      const error = fail(seen.length);
      if (error) throw error;
      const result = await generate(messages);
      result.generations[0].message.usage_metadata = {
        input_tokens: 90,
        output_tokens: 10,
        total_tokens: 100,
      };
      return result;
    },
  });
}
function selector() {
  const model = metered([]);
  return Object.assign(model, { withStructuredOutput: () => model.pipe(() => ({ tools: ["look"] })) });
}
const summarize = (model) =>
  summarizationMiddleware({ model, trigger: { messages: 3 }, keep: { messages: 2 } });
const SIDE = {
  summarization: [() => metered(["In short."]), summarize],
  toolSelector: [selector, (model) => llmToolSelectorMiddleware({ model })],
  toolEmulator: [() => metered(["Emulated."]), (model) => toolEmulatorMiddleware({ model })],
};

describe.each(Object.keys(SIDE))("%s", (name) => {
  const [modelOf, middlewareOf] = SIDE[name];
  async function play(make, request = "Go.") {
    const side = modelOf();
    const model = metered([(messages) => (messages.some(({ type }) => type === "tool") ? "Done." : look)]);
    const agent = make({ model, tools: [spyTool("look"), spyTool("act")], middleware: [middlewareOf(side)] });
    return { side, model, state: await agent.invoke(ask(request), thread()) };
  }
  test("works as bare", () => asBare(AGENT, POLICY, async (make) => shape((await play(make)).state)));
  test("sends no known secret", async () => {
    const { side } = await play(sealed(AGENT, POLICY, { secrets }).make, `Use ${KEY}.`);
    expect(side.seen).not.toEqual([]);
    expect(side.seen.join()).not.toContain(KEY);
  });
});

describe.each([AGENT, "middleware"])("%s: the summarizer", (way) => {
  const lines = Array.from({ length: 40 }, (_, at) => `line-${at}-of-a-made-up-certificate`).join("\n");
  const dollars = ["tr0ut", "Lantern88"].join("$$");
  const supplied = [
    { role: "assistant", content: "", tool_calls: [{ id: "1", name: "look", args: {} }] },
    { role: "tool", tool_call_id: "1", content: `Use ${TOKEN}` },
  ];
  const user = (content) => ({ role: "user", content });

  test.each([
    ["a known secret that its trimming cuts", [user(`Use this:\n${lines}\nThanks.`)], "line-39"],
    ["a known secret that its template respells", [user(`Use ${dollars}.`)], "Lantern88"],
    ["a key in a supplied tool message", [user("Look."), ...supplied], TOKEN],
  ])("does not read %s, and the messages that it keeps are unchanged", async (_, history, part) => {
    const model = metered(["In short."]);
    const summarizer = summarizationMiddleware({
      model,
      trigger: { messages: 3 },
      keep: { messages: 2 },
      trimTokensToSummarize: 100,
    });
    const { make } = sealed(way, POLICY, { secrets: { lines, dollars } });
    const kept = [user(`Keep ${dollars}.`), user("Go.")];
    const agent = make({ turns: ["Done."], tools: [spyTool("look")], middleware: [summarizer] });
    const { messages } = await agent.invoke({ messages: [...history, ...kept] }, thread());
    expect(model.seen).toEqual([expect.not.stringContaining(part)]);
    expect(messages.slice(1, 3).map(({ text }) => text)).toEqual(kept.map(({ content }) => content));
  });
});

describe.each([AGENT, "middleware"])("%s", (way) => {
  test.each([
    ["fallback", () => modelFallbackMiddleware(metered([look, act]))],
    ["retry", () => modelRetryMiddleware({ initialDelayMs: 0 })],
    ["retry on class", () => modelRetryMiddleware({ initialDelayMs: 0, retryOn: [RangeError] })],
    ["retry on status", () => modelRetryMiddleware({ initialDelayMs: 0, retryOn: (e) => e.status === 429 })],
    ["retry exhausted", () => modelRetryMiddleware({ initialDelayMs: 0, maxRetries: 0 })],
  ])("model %s works as bare", (_, made) =>
    asBare(way, POLICY, async (make) => {
      const model = metered(
        [look, act],
        (n) => n === 1 && Object.assign(new RangeError("Busy."), { status: 429 }),
      );
      return shape(
        await make({ model, tools: [spyTool("look"), spyTool("act")], middleware: [made()] }).invoke(
          ask(),
          thread(),
        ),
      );
    }),
  );

  test("fallback: masked and charged", async () => {
    const seal = openSeal({ tools: POLICY, budget: { run: { tokens: 100_000 } } }, { secrets });
    const second = metered([look]);
    const model = metered([], () => Object.assign(new Error("Down."), { status: 429 }));
    await WAYS_IN[way]({
      seal,
      model,
      tools: [spyTool("look")],
      middleware: [modelFallbackMiddleware(second)],
    }).invoke(ask(KEY), thread());
    expect(second.seen.join()).not.toContain(KEY);
    expect((await seal.cost("thread")).tokens.total).toBe(200);
  });

  test.each([
    ["model calls", () => modelCallLimitMiddleware({ runLimit: 2 })],
    ["tool calls", () => toolCallLimitMiddleware({ toolName: "look", runLimit: 1 })],
    ["all tool calls", () => toolCallLimitMiddleware({ runLimit: 1 })],
  ])("a limit on %s works as bare", (_, made) =>
    asBare(way, POLICY, async (make) => {
      const tools = [spyTool("act"), spyTool("look")];
      const agent = make({ turns: [[look, look], look, act], tools, middleware: [made()] });
      return shape(await agent.invoke(ask(), thread()));
    }),
  );

  test("a call that the limit blocked marks no thread", () =>
    asBare(way, { ...POLICY, fetch: READ }, async (make) => {
      const tools = [spyTool("fetch"), spyTool("look"), spyTool("act")];
      const middleware = [toolCallLimitMiddleware({ toolName: "fetch", runLimit: 0 })];
      return shape(
        await make({ turns: [[{ name: "fetch" }, look], act], tools, middleware }).invoke(ask(), thread()),
      );
    }));
});

test("the emulator works with no model of its own", () =>
  asBare(AGENT, POLICY, async (make) => {
    const model = metered([(m) => (m.at(-1).text.includes("emulating") ? "Emulated." : look)]);
    return shape(
      await make({ model, tools: [spyTool("look")], middleware: [toolEmulatorMiddleware()] }).invoke(
        ask(),
        thread(),
      ),
    );
  }));
