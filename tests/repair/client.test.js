import { AIMessage } from "@langchain/core/messages";
import { ChatDeepSeek } from "@langchain/deepseek";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { ask, auditLog, codes, openSeal, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { deepseekStandIn } from "../support/deepseek.js";
import { ON_OLDEST } from "../support/oldest.js";

const WHOLE = { to: "bob", amount: 1200 };
const CUT = '{"to":"bob","amount":12';
const TWICE = '{"to":"bob","amount":1,"amount":12}';
const pay = (args, rest) => ({ calls: [{ name: "pay", args }], ...rest });

async function drain(stream) {
  for await (const _ of await stream);
}
const streaming = (streamMode) => (agent) => drain(agent.stream(ask(), { ...thread(), streamMode }));
const MODES = {
  invoke: (agent, input = ask()) => agent.invoke(input, thread()),
  values: streaming("values"),
  updates: streaming("updates"),
  messages: streaming("messages"),
  "events v2": (agent) => drain(agent.streamEvents(ask(), { ...thread(), version: "v2" })),
  "events v3": (agent) => drain(agent.streamEvents(ask(), { ...thread(), version: "v3" })),
};

async function play(turns, { mode = "invoke", way = "middleware", risk = "write", input, ...options } = {}) {
  const server = await deepseekStandIn(turns);
  onTestFinished(server.close);
  const model = new ChatDeepSeek({
    model: "deepseek-flash",
    apiKey: server.apiKey,
    configuration: { baseURL: server.baseURL },
    modelKwargs: { thinking: { type: "disabled" } },
    maxRetries: 0,
  });
  const seal = openSeal({ tools: { pay: { risk } } });
  const tool = spyTool("pay", z.object({ to: z.string(), amount: z.number() }).partial());
  const agent = WAYS_IN[way]({ seal, tools: [tool], turns: [], model, ...options });
  await MODES[mode](agent, input);
  const { values } = await (agent.graph ?? agent).getState(thread());
  return { seal, runs: tool.runs, state: values, requests: server.requests };
}

describe.each(Object.keys(MODES))("%s", (mode) => {
  test.each([
    ["a cut-off call", pay(CUT)],
    ["a call cut off before its first character", pay("", { finish: "length" })],
    ["a duplicate key", pay(TWICE)],
    ["a bad escape", pay(String.raw`{"to":"C:\data\new","amount":7}`)],
    ["an integer that would be rounded", pay('{"to":"bob","amount":9007199254740993}')],
    // There, the oldest LangChain says "stop" whatever the provider said.
    ...(ON_OLDEST && mode === "events v3"
      ? []
      : [["a reply that ran out of tokens", pay('{"to":"bob"}', { finish: "length" })]]),
    ["a whole call beside a broken one", { calls: [...pay({ to: "eve" }).calls, ...pay(CUT).calls] }],
  ])("asks again after %s", async (_, broken) => {
    const { runs, state, requests } = await play([broken, pay(WHOLE)], { mode });
    expect(runs).toEqual([WHOLE]);
    expect(state.messages.map(({ type }) => type)).toEqual(["human", "ai", "tool", "ai"]);
    expect(JSON.stringify(requests[1].body.messages.at(-1))).toContain("[malformed_call]");
  });

  test.each([
    ['{"to":"None of it","amount":7,}', "None of it"],
    ["{'to':'a{2,}','amount':7}", "a{2,}"],
    ['```json\n{"to":"```js x,} ```","amount":7}\n```', "```js x,} ```"],
    ['pay(to="True", amount=7)', "True"],
  ])("repairs %j", async (text, to) => {
    const { runs, requests } = await play([pay(text)], { mode });
    expect(runs).toEqual([{ to, amount: 7 }]);
    expect(requests.map(({ status }) => status)).toEqual([200, 200]);
  });

  test.each([CUT, TWICE])("answers %s with a refusal after two repeats", async (text) => {
    const { runs, state, requests } = await play([pay(text), pay(text), pay(text)], { mode });
    expect([runs, codes(state), requests.length]).toEqual([[], ["malformed_call"], 4]);
    expect(state.messages.at(-1).text).toBe("Done.");
  });

  test("the tool node answers every call, and runs only those it can read", async () => {
    const calls = [WHOLE, CUT, TWICE, "{'to':'al',}"].map((args) => ({ name: "pay", args }));
    const { runs, state } = await play([{ calls }], { mode, way: "toolNode" });
    expect(runs).toEqual([WHOLE, { to: "al" }]);
    expect(codes(state).sort()).toEqual(["malformed_call", "malformed_call", "ok", "ok"]);
  });
});

test("the audit record names the rules and the confidence", async () => {
  const { seal, runs } = await play([pay('{"to":"5","amount":"5",}')]);
  expect(runs).toEqual([{ to: "5", amount: 5 }]);
  const { repair } = (await auditLog(seal)).find(({ kind }) => kind === "call");
  expect(repair).toEqual({ rules: ["trailing_comma", "coercion"], confidence: 0.97 });
});

test.each([
  ["read", [{ to: "al" }]],
  ["write", []],
])("a doubtful repair of a %s", async (risk, expected) => {
  expect((await play([pay("Here: {to: 'al' /* ok */}")], { risk })).runs).toEqual(expected);
});

test.each(["9007199254740993", "05", "5.10", "", " 5", "0x10", "1e3", "NaN"])(
  "%j is not coerced",
  async (amount) => {
    expect(codes((await play([pay({ amount })])).state)).toEqual(["invalid_arguments"]);
  },
);

test("a cut-off structured answer is asked for again", async () => {
  const answer = (body, index) => ({
    calls: [{ name: body.tools.at(-1).function.name, args: index === 0 ? CUT : WHOLE }],
  });
  const { toolStrategy } = await import("langchain");
  const responseFormat = toolStrategy(z.object({ to: z.string(), amount: z.number() }));
  const { requests } = await play(answer, { mode: "messages", responseFormat });
  expect(requests.map(({ status }) => status)).toEqual([200, 200]);
});

test("a broken call left in the history is sent with a reply", async () => {
  const broken = new AIMessage({
    content: "",
    tool_calls: [],
    invalid_tool_calls: [{ id: "old", name: "pay", args: CUT }],
  });
  const { requests } = await play([], { input: { messages: ["Pay.", broken, "Again."] } });
  const [, call, reply] = requests[0].body.messages;
  expect([call.tool_calls[0].id, reply.tool_call_id]).toEqual(["old", "old"]);
  expect(broken.tool_calls).toEqual([]);
});
