import { setTimeout as sleep } from "node:timers/promises";
import { BaseCallbackHandler } from "@langchain/core/callbacks/base";
import { AIMessage } from "@langchain/core/messages";
import { DynamicStructuredTool, tool } from "@langchain/core/tools";
import { tool as headlessTool } from "langchain";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { ask, codes, spyTool, thread } from "../support/agents.js";
import { asBare, BOTH, sealed, texts } from "./as-bare.js";
import { act, READ, WRITE } from "./way.js";

test.each(BOTH)("%s: a tool that invokes another gets its value, not a ToolMessage", (way) =>
  asBare(way, { act: READ }, async (make) => {
    const schema = z.object({});
    const inner = tool(() => ({ price: 3 }), { name: "inner", schema });
    const func = async () => `It costs ${(await inner.invoke({})).price}.`;
    const outer = new DynamicStructuredTool({ name: "act", description: "act", schema, func });
    return texts(await make({ tools: [outer], turns: act({}) }).invoke(ask(), thread()));
  }),
);

describe.each(BOTH)("%s: a side effect that ran is not called denied", (way) => {
  test("after the tool's own defaultConfig.timeout", async () => {
    const slow = spyTool("act", undefined, () => sleep(2000), { defaultConfig: { timeout: 1500 } });
    const agent = sealed(way, { act: WRITE }).make({ tools: [slow], turns: act({}) });
    const state = await agent.invoke(ask(), thread());
    expect([slow.runs.length, ...codes(state)]).toEqual([1, "outcome_unknown"]);
  });

  test("after a callback handler raises at its end", async () => {
    const handler = BaseCallbackHandler.fromMethods({
      handleToolEnd: () => Promise.reject(new Error("Down.")),
    });
    const callbacks = [Object.assign(handler, { raiseError: true, awaitHandlers: true })];
    const send = spyTool("act");
    const agent = sealed(way, { act: WRITE }).make({ tools: [send], turns: act({}) });
    const state = await agent.invoke(ask(), { ...thread(), callbacks });
    expect(send.runs).toHaveLength(1);
    expect(texts(state)[0]).not.toContain("denied");
  });
});

test.each(BOTH)("%s: a side effect can make another through a tool node", (way) => {
  const send = spyTool("send");
  const { seal, make } = sealed(way, { act: { ...WRITE, timeoutMs: 2000 }, send: WRITE });
  const node = seal.toolNode([send]);
  const asking = new AIMessage({ content: "", tool_calls: [{ id: "x", name: "send", args: {} }] });
  const batch = spyTool("act", undefined, async () => (await node([asking]))[0].text);
  const state = make({ tools: [batch], turns: act({}) }).invoke(ask(), thread());
  return expect(state.then(codes)).resolves.toEqual(["ok"]);
});

test.each(BOTH)("%s: a headless tool's client gets the arguments that were judged", (way) =>
  asBare(way, { act: WRITE }, async (make) => {
    const signUp = headlessTool({
      name: "act",
      description: "act",
      schema: z.object({ password: z.string() }),
    });
    const state = await make({ tools: [signUp], turns: act({ password: "made-up-77x" }) }).invoke(
      ask(),
      thread(),
    );
    return state.__interrupt__[0].value.toolCall.args;
  }),
);
