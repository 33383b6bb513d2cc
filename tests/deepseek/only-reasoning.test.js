import { ChatDeepSeek } from "@langchain/deepseek";
import { MemorySaver } from "@langchain/langgraph";
import { describe, expect, test } from "vitest";
import { agentOn, billed, MODELS, modelOn, openDeepSeek, tools } from "../budget/parts.js";
import { MODES, runIn } from "../conformance/modes.js";
import { ask, openSeal, thread } from "../support/agents.js";

const blank = { reasoning: "The answer is 4.", content: "" };
const THINKING = {
  deepseekModel: MODELS.deepseekModel,
  ChatDeepSeek: (api) => modelOn(api, ChatDeepSeek, { modelKwargs: {} }),
};

describe.each(Object.keys(THINKING))("%s in an agent", (name) => {
  async function play(mode, turns) {
    const [api, seal] = [await openDeepSeek(turns), openSeal({ tools })];
    const agent = agentOn(seal, THINKING[name](api), { checkpointer: new MemorySaver() });
    return { api, seal, state: await runIn(mode, agent, ask(), thread()).catch((error) => ({ error })) };
  }

  test.each(MODES)("under %s, a reply with only reasoning is asked for again", async (mode) => {
    const { api, seal, state } = await play(mode, [blank, { content: "4" }]);
    expect(state.messages.map(({ text }) => text)).toEqual(["Go.", "4"]);
    expect((await seal.cost("thread")).tokens.total).toBe(billed(api));
  });

  test("three of them are an error", async () => {
    const { api, state } = await play("invoke", Array(9).fill(blank));
    expect(state.error.code ?? state.error.cause.code).toBe("invalid_request");
    expect(api.requests).toHaveLength(3);
  });
});

test("the model alone asks again, when invoked and when streamed", async () => {
  const model = MODELS.deepseekModel(await openDeepSeek([blank, { content: "4" }, blank, { content: "5" }]));
  expect((await model.invoke("Go.")).text).toBe("4");
  let text = "";
  for await (const chunk of await model.stream("Go.")) text += chunk.text;
  expect(text).toBe("5");
});

test("a maxTokens that reasoning uses up is an error", async () => {
  const model = MODELS.deepseekModel(await openDeepSeek([{ reasoning: "hmm ".repeat(99), content: "4" }]));
  await expect(model.invoke("Go.", { maxTokens: 10 })).rejects.toThrow(/used all of maxTokens/);
});
