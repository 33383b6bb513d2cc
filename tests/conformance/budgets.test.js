import { MemorySaver } from "@langchain/langgraph";
import { createAgent, llmToolSelectorMiddleware } from "langchain";
import { describe, expect, test } from "vitest";
import { stopOf } from "../budget/parts.js";
import { ask, openSeal, spyTool, thread } from "../support/agents.js";
import { MODES, runIn } from "./modes.js";
import { CLIENTS, standIn } from "./stand-in.js";

const look = { calls: [{ name: "look", args: { at: "it" } }] };
const used = (requests) => requests.reduce((sum, { usage }) => sum + usage.input + usage.output, 0);

/** With no `tokens`, the agent is bare. */
async function play(client, turns, { tokens, mode = "invoke", fields, others = () => [] }) {
  const { model, requests } = await standIn(client, turns, fields);
  const seal =
    tokens &&
    openSeal({ tools: { look: { risk: "read", trustedOutput: true } }, budget: { run: { tokens } } });
  const middleware = [...others(model), ...(seal ? [seal.middleware()] : [])];
  const agent = createAgent({ model, tools: [spyTool("look")], middleware, checkpointer: new MemorySaver() });
  const state = await runIn(mode, agent, ask(), thread()).catch((error) => ({ error }));
  expect(requests.map(({ fault }) => fault).filter(Boolean)).toEqual([]);
  return { state, requests, seal, answer: state.messages?.at(-1).text ?? state.error };
}

const OWN_LIMIT = { google: "maxOutputTokens", "google-genai": "maxOutputTokens", ollama: "numPredict" };

describe.each(CLIENTS)("%s", (client) => {
  test.each(MODES)(
    "under %s, the cap reaches the request, and a reply that it cuts ends the run",
    async (mode) => {
      const turns = [look, { text: "Long", usage: { output: 50_000 } }];
      const { state, requests, seal, answer } = await play(client, turns, { tokens: 3000, mode });
      expect(answer).toMatch(/^Long\s+\[budget_exceeded\]/);
      expect(stopOf(state)).toMatchObject({ kind: "tokens" });
      expect(used(requests)).toBeLessThanOrEqual(3000);
      expect((await seal.cost("thread")).tokens.total).toBe(used(requests));
    },
  );

  test("with room to spare, the request is a bare agent's", async () => {
    // These two clients know no model's own limit, so nothing else would bound the reply.
    const unbounded = ["bedrock", "ollama"].includes(client);
    for (const fields of [{ [OWN_LIMIT[client] ?? "maxTokens"]: 700 }, ...(unbounded ? [] : [{}])]) {
      const bare = await play(client, [], { fields });
      const sealed = await play(client, [], { fields, tokens: 5_000_000 });
      expect(sealed.requests).toEqual(bare.requests);
      expect(sealed.answer).toBe("Done.");
    }
  });

  const cutOff = { thinking: "Let me see.", cut: true };
  test.each(MODES)(
    "under %s, a reply cut off in its reasoning is asked for again, and charged",
    async (mode) => {
      const { answer, requests, seal } = await play(client, [cutOff, "Answer."], { tokens: 5_000_000, mode });
      expect(answer).toBe("Answer.");
      expect(await seal.cost("thread")).toMatchObject({ requests: 2, tokens: { total: used(requests) } });
    },
  );

  test("after three such replies, the run fails with a code", async () => {
    const { state, requests } = await play(client, () => cutOff, { tokens: 5_000_000 });
    expect(state.error.cause.code).toBe("invalid_request");
    expect(requests).toHaveLength(3);
  });
});

test.each(MODES)("under %s, Anthropic's empty end of turn comes out as it does bare", async (mode) => {
  for (const last of [{}, { thinking: "Nothing to add." }]) {
    const { answer, requests } = await play("anthropic", [look, last], { tokens: 5_000_000, mode });
    expect([answer, requests.length]).toEqual(["", 2]);
  }
});

describe.each(["google", "google-genai"])("%s", (client) => {
  // Under v3, ChatGoogle reports it as an ordinary end of turn.
  const modes = MODES.filter((mode) => client !== "google" || mode !== "v3");
  test.each(modes)("under %s, MALFORMED_FUNCTION_CALL is asked for again", async (mode) => {
    const { answer } = await play(client, [{ malformed: true }, "Answer."], { tokens: 5_000_000, mode });
    expect(answer).toBe("Answer.");
  });
});

const thinking = { type: "enabled", budget_tokens: 4000 };
test.each([
  ["anthropic", { thinking, maxTokens: 16_000 }],
  ["anthropic", { invocationKwargs: { thinking, max_tokens: 16_000 } }],
  ["bedrock", { additionalModelRequestFields: { thinking } }],
])("%s is never capped at or under its thinking budget (%#)", async (client, fields) => {
  const tight = await play(client, [], { tokens: 4000, fields });
  expect([stopOf(tight.state).code, tight.requests]).toEqual(["budget_exceeded", []]);
  const { answer, requests } = await play(client, [], { tokens: 6000, fields });
  expect(answer).toBe("Done.");
  expect(requests[0].limit).toBeLessThan(6000);
});

test("the Responses API gets a cap of 16, and none lower", async () => {
  const { requests } = await play("openai-responses", [], { tokens: 2000 });
  const input = 2000 - requests[0].limit;
  expect((await play("openai-responses", [], { tokens: input + 16 })).requests[0].limit).toBe(16);
  const { state, requests: none } = await play("openai-responses", [], { tokens: input + 15 });
  expect([stopOf(state).code, none]).toEqual(["budget_exceeded", []]);
});

test.each([
  ["openai-chat", "max_completion_tokens"],
  ["openai-responses", "max_output_tokens"],
])("%s: a limit in modelKwargs is lowered where it stands", async (client, name) => {
  const { requests } = await play(client, [], { tokens: 2000, fields: { modelKwargs: { [name]: 9000 } } });
  expect(requests[0].body[name]).toBeLessThan(2000);
  expect(requests[0].body.max_tokens).toBeUndefined();
});

test.each([
  ["anthropic.claude-3-haiku-20240307-v1:0", 4096],
  ["anthropic.claude-3-5-sonnet-20240620-v1:0", 4096],
  ["anthropic.claude-3-5-sonnet-20241022-v2:0", 8192],
  ["us.amazon.nova-pro-v1:0", 10_000],
  ["deepseek.v3-v1:0", 8192],
  ["us.anthropic.claude-opus-4-1-20250805-v1:0", 32_000],
  ["us.anthropic.claude-sonnet-4-5-20250929-v1:0", 64_000],
])("Bedrock's %s is capped at its own limit", async (model, limit) => {
  expect((await play("bedrock", [], { tokens: 5_000_000, fields: { model } })).requests[0].limit).toBe(limit);
});

test("a tool selector's answer that the cap cuts off ends the run, though OpenAI's client throws", async () => {
  const turns = [{ text: '{"tools":[', usage: { output: 9000 } }];
  const others = (model) => [llmToolSelectorMiddleware({ model })];
  const { answer, requests } = await play("openai-chat", turns, { tokens: 3000, others });
  expect(answer).toMatch(/^\[budget_exceeded\]/);
  expect(requests).toHaveLength(1);
});
