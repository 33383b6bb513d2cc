import { setTimeout as sleep } from "node:timers/promises";
import { StructuredTool } from "@langchain/core/tools";
import { scriptedModel } from "callseal/testing";
import { createAgent } from "langchain";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { ask, codes, openSeal, replies, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { runSql } from "./bank.js";

const schema = z.object({ text: z.string() });
const saving = (text) => ({ name: "save", args: { text } });
const SAVE = { risk: "write", trustedOutput: true, timeoutMs: 50 };
const policy = { tools: { save: SAVE, publish: { ...SAVE, timeoutMs: 10_000 }, look: { risk: "read" } } };

/** Saving "draft" takes until `finish()`. */
function editor() {
  const saved = [];
  let finish;
  const held = new Promise((resolve) => (finish = resolve));
  const body = async ({ text }) => {
    if (text === "draft") await held;
    return String(saved.push(text));
  };
  const tools = [spyTool("save", schema, body), spyTool("publish", schema, body), spyTool("look")];
  return { saved, finish, body, tools };
}

describe.each(Object.entries(WAYS_IN))(
  "a side effect that timed out and still runs, through %s",
  (_, build) => {
    test("is waited for by the next, which then has the last word", async () => {
      const { saved, finish, tools } = editor();
      const turns = [saving("draft"), { name: "publish", args: { text: "final" } }];
      const ended = build({ seal: openSeal(policy), tools, turns }).invoke(ask(), thread());
      await vi.waitUntil(() => tools[0].runs.length > 0, 10_000);
      await sleep(300);
      finish();
      const state = await ended;
      expect(codes(state)).toEqual(["outcome_unknown", "ok"]);
      expect(replies(state)[0].content).toContain("timeoutMs");
      expect(saved).toEqual(["draft", "final"]);
    });

    test("holds back its own thread's side effects alone, under any seal", async () => {
      const { saved, finish, tools } = editor();
      const seal = openSeal(policy);
      const run = async (own, turns, id) =>
        codes(await build({ seal: own, tools, turns }).invoke(ask(), thread(id)));
      await run(seal, [saving("draft")]);
      await seal.close();
      runSql(seal.home, "delete from overruns");
      const next = openSeal(policy, { home: seal.home });
      expect(await run(next, [saving("final"), { name: "look" }])).toEqual(["still_running", "ok"]);
      expect(await run(next, [saving("other")], "other")).toEqual(["ok"]);
      finish();
      await vi.waitUntil(() => saved.length === 2);
      expect(saved).toEqual(["other", "draft"]);
    });
  },
);

test("another process learns of it from the store, until it ends", async () => {
  const { saved, finish, tools } = editor();
  const seal = openSeal(policy);
  const run = async (call) =>
    codes(await WAYS_IN.middleware({ seal, tools, turns: [call] }).invoke(ask(), thread()));
  await run(saving("draft"));
  // What this process alone knows.
  globalThis[Symbol.for("callseal.overruns")].clear();
  expect(await run(saving("final"))).toEqual(["still_running"]);
  finish();
  expect(await run({ name: "publish", args: { text: "final" } })).toEqual(["ok"]);
  expect(saved).toEqual(["draft", "final"]);
});

test("so is a class's tool, and one whose run was aborted", async () => {
  const { saved, finish, body } = editor();
  const stop = new AbortController();
  class Save extends StructuredTool {
    name = "save";
    description = "Saves.";
    schema = schema;
    _call(args) {
      stop.abort();
      return body(args);
    }
  }
  const seal = openSeal(policy);
  const agent = (call) => WAYS_IN.middleware({ seal, tools: [new Save()], turns: [call] });
  await expect(agent(saving("draft")).invoke(ask(), { ...thread(), signal: stop.signal })).rejects.toThrow();
  expect(codes(await agent(saving("final")).invoke(ask(), thread()))).toEqual(["still_running"]);
  finish();
  await vi.waitUntil(() => saved.length > 0);
  expect(saved).toEqual(["draft"]);
});

test("a tool that stops when it is told to holds nothing back", async () => {
  const save = spyTool("save", schema, ({ text }, { signal }) =>
    sleep(text === "draft" ? 60_000 : 0, "Saved.", { signal }),
  );
  const agent = WAYS_IN.middleware({
    seal: openSeal(policy),
    tools: [save],
    turns: [saving("draft"), saving("final")],
  });
  expect(codes(await agent.invoke(ask(), thread()))).toEqual(["outcome_unknown", "ok"]);
});

describe.each(Object.entries(WAYS_IN))("five steps of seven seconds, through %s", (_, build) => {
  afterEach(() => vi.useRealTimers());

  async function delegate(rule, subagentOf) {
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"], shouldAdvanceTime: true });
    const seal = openSeal({ tools: { ask: { risk: "read", ...rule }, step: { risk: "read" } } });
    const step = spyTool("step", undefined, () => vi.advanceTimersByTimeAsync(7000).then(() => "Done."));
    const inner = subagentOf(seal, step, Array(5).fill({ name: "step" }));
    const tools = [spyTool("ask", undefined, () => inner.invoke(ask()).then(() => "Answer."))];
    return replies(await build({ seal, tools, turns: [{ name: "ask" }] }).invoke(ask(), thread()))[0].content;
  }
  const sealed = (seal, step, turns) => build({ seal, tools: [step], turns, checkpointer: undefined });
  const bare = (_seal, step, turns) => createAgent({ model: scriptedModel(turns), tools: [step] });
  const loop = (_seal, step, turns) => ({
    async invoke() {
      for (const _ of turns) await step.invoke({});
    },
  });

  test.each([
    ["a sealed subagent's", sealed],
    ["an unsealed subagent's", bare],
  ])("finish when they are %s", async (_, subagentOf) => {
    expect(await delegate({}, subagentOf)).toBe("Answer.");
  });

  test("end at a timeoutMs that is set, and at the default when they are no graph's", async () => {
    expect(await delegate({ timeoutMs: 20_000 }, sealed)).toMatch(/^\[timeout\].* 20000 ms.*timeoutMs/);
    expect(await delegate({}, loop)).toMatch(/^\[timeout\].* 30000 ms/);
  });
});

test("ten parallel calls, which a bare tool node takes quietly, print no warning", async () => {
  const warnings = [];
  const note = ({ name }) => warnings.push(name);
  process.on("warning", note);
  onTestFinished(() => process.off("warning", note));
  let release;
  const started = new Promise((resolve) => {
    release = resolve;
  });
  const look = spyTool("look", undefined, () => {
    if (look.runs.length === 10) release("ok");
    return started;
  });
  const turns = [Array.from({ length: 10 }, (_, at) => ({ name: "look", args: { at } }))];
  const agent = WAYS_IN.toolNode({
    seal: openSeal({ tools: { look: { risk: "read" } } }),
    tools: [look],
    turns,
  });
  await agent.invoke(ask(), { ...thread(), signal: new AbortController().signal });
  await new Promise(setImmediate);
  expect(warnings).toEqual([]);
});
