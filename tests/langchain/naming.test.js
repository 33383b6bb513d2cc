import { InMemoryCache } from "@langchain/core/caches";
import { SystemMessage, ToolMessage } from "@langchain/core/messages";
import { interrupt } from "@langchain/langgraph";
import { scriptedModel, testApprover } from "callseal/testing";
import { describe, expect, test } from "vitest";
import { ask, codes, resume, spyTool, thread } from "../support/agents.js";
import { openService } from "../support/service.js";
import { AGENT, asBare, BOTH, resumeAdding, review, sealed, texts } from "./as-bare.js";
import { act, PASSKEY, READ, WRITE } from "./way.js";

describe("a resume that adds a message", () => {
  test("does not repeat a finished side effect", async () => {
    const send = spyTool("act");
    const agent = sealed(AGENT, { act: WRITE }).make({ tools: [send], turns: act({}), middleware: review() });
    await agent.invoke(ask(), thread());
    await agent.invoke(resumeAdding(new SystemMessage("Reviewed.")), thread());
    expect(send.runs).toHaveLength(1);
  });

  test("that answers one of a tool node's calls leaves each sibling its one run and its reply", async () => {
    const send = spyTool("act", undefined, ({ n }) => (n === 1 ? interrupt("Sure?") : `Sent ${n}.`));
    const turns = act({ n: 1 }, { n: 2 }, { n: 3 });
    const agent = sealed("toolNode", { act: WRITE }).make({ tools: [send], turns });
    await agent.invoke(ask(), thread());
    const skip = new ToolMessage({ content: "Skipped.", tool_call_id: "call_1_0" });
    const state = await agent.invoke(resumeAdding(skip), thread());
    expect([texts(state), send.runs.map(({ n }) => n)]).toEqual([
      ["Skipped.", "Sent 2.", "Sent 3."],
      [1, 2, 3],
    ]);
  });

  test.each(BOTH)("%s: keeps the person's approval", async (way) => {
    const drop = spyTool("act");
    const { seal, make } = sealed(way, { act: PASSKEY });
    const agent = make({ tools: [drop], turns: act({}) });
    await agent.invoke(ask(), thread());
    await (await testApprover(seal)).approve((await seal.pending())[0].id);
    await agent.invoke(resumeAdding(new SystemMessage("Approved.")), thread());
    expect(drop.runs).toHaveLength(1);
  });
});

test("a subagent whose model is cached makes its side effect on each request", () =>
  asBare("toolNode", { act: READ, send: WRITE }, async (make) => {
    const model = Object.assign(scriptedModel([{ name: "send" }]), { cache: new InMemoryCache() });
    const send = spyTool("send");
    const subagent = make({ tools: [send], model, checkpointer: undefined });
    const delegate = spyTool(
      "act",
      undefined,
      async () => (await subagent.invoke(ask())).messages.at(-1).text,
    );
    const agent = make({ tools: [delegate], turns: act({}) });
    await agent.invoke(ask(), thread());
    await agent.invoke(ask(), thread());
    return send.runs;
  }));

test.each(["embedded", "shared"])(
  "%s: a rejected call's wake-up does not answer the next interrupt in its task",
  async (kind) => {
    const answers = [];
    const options = kind === "shared" ? { service: await openService() } : {};
    const { make } = sealed(AGENT, { act: PASSKEY }, options);
    const agent = make({ tools: [spyTool("act")], turns: act({}), middleware: review(answers) });
    await agent.invoke(ask(), thread());
    const { __interrupt__ } = await agent.invoke(resume("reject"), thread());
    expect([answers, __interrupt__[0].value]).toEqual([[], "review"]);
    const state = await agent.invoke(resume("fine"), thread());
    expect([answers, codes(state)]).toEqual([["fine"], ["rejected"]]);
  },
);

test("nor does it when a person rejected the call on its page", async () => {
  const answers = [];
  const { seal, make } = sealed(AGENT, { act: PASSKEY });
  const agent = make({ tools: [spyTool("act")], turns: act({}), middleware: review(answers) });
  await agent.invoke(ask(), thread());
  await (await testApprover(seal)).reject((await seal.pending())[0].id);
  await agent.invoke(resume("wake"), thread());
  await agent.invoke(resume("fine"), thread());
  expect(answers).toEqual(["fine"]);
});
