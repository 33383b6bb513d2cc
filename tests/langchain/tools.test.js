import { join } from "node:path";
import { RunnableLambda } from "@langchain/core/runnables";
import { StructuredTool, tool } from "@langchain/core/tools";
import { convertToOpenAITool } from "@langchain/core/utils/function_calling";
import { FakeStreamingChatModel } from "@langchain/core/utils/testing";
import { getConfig, getCurrentTaskInput, getWriter, interrupt } from "@langchain/langgraph";
import { withPolicy } from "callseal";
import { expect, test } from "vitest";
import { z } from "zod";
import { z as z3 } from "zod/v3";
import {
  ask,
  auditLog,
  codes,
  openSeal,
  replies,
  resume,
  spyTool,
  thread,
  WAYS_IN,
} from "../support/agents.js";
import { scratchFolder } from "../support/scratch.js";
import { act, collect, eachWay, READ, WRITE } from "./way.js";

const SMALL = { ...WRITE, allow: { n: { max: 10 } } };
const json = (fields) => ({
  type: "object",
  properties: { n: { type: "number" } },
  required: ["n"],
  ...fields,
});
const SCHEMAS = {
  "zod 4": [z.object({ n: z.number() }), z.looseObject({ n: z.number() })],
  "zod 3": [z3.object({ n: z3.number() }), z3.object({ n: z3.number() }).passthrough()],
  "JSON Schema": [json(), json({ additionalProperties: true })],
};

class Counter extends StructuredTool {
  name = "act";
  schema = z.object({ n: z.number() });
  #total = 0;
  #purpose = "Adds up.";
  get description() {
    return this.#purpose;
  }
  async _call({ n }) {
    this.#total += n;
    return `total ${this.#total}`;
  }
}

class Asker extends StructuredTool {
  name = "act";
  description = "Asks.";
  schema = z.object({});
  async _call() {
    getWriter()(`asking in ${getConfig().configurable.thread_id}`);
    return `${interrupt("Sure?")}, after ${getCurrentTaskInput().messages.length} messages`;
  }
}

eachWay(({ way, sealed, run }) => {
  test("a class finds the graph's config, writer and interrupt in its context", async () => {
    const { agent } = sealed(WRITE, new Asker());
    const streamed = await collect(agent.stream(ask(), { ...thread("t1"), streamMode: "custom" }));
    expect(streamed.join("")).toBe("asking in t1");
    expect(replies(await agent.invoke(resume("yes"), thread("t1")))[0].content).toBe("yes, after 2 messages");
  });

  test.each(Object.keys(SCHEMAS))(
    "%s: judged, validated, and closed to undeclared arguments",
    async (kind) => {
      const [closed, open] = SCHEMAS[kind].map((schema) => spyTool("act", schema));
      const state = await run(SMALL, closed, act({ n: 1 }, { n: 11 }, { n: "one" }, { n: 1, force: true }));
      expect(codes(state)).toEqual(["ok", "condition_failed", "invalid_arguments", "undeclared_argument"]);
      expect(replies(state)[3].content).toContain('"force"');
      expect(closed.runs).toEqual([{ n: 1 }]);
      await run(SMALL, open, act({ n: 1, force: true }));
      expect(open.runs).toEqual([{ n: 1, force: true }]);
    },
  );

  test("a string tool is judged on `input`", async () => {
    const echo = spyTool("act", z.string());
    await run(
      { ...WRITE, allow: { input: { oneOf: ["yes"] } } },
      echo,
      act({ input: "yes" }, { input: "no" }),
    );
    expect(echo.runs).toEqual(["yes"]);
  });

  test("a class keeps its private fields, also under withPolicy", async () => {
    const state = await run(undefined, withPolicy(new Counter(), SMALL), act({ n: 1 }, { n: 11 }, { n: 2 }));
    expect(replies(state).map(({ content }) => content)).toEqual([
      "total 1",
      expect.stringContaining("condition_failed"),
      "total 3",
    ]);
  });

  test("a tool that overrides invoke() is refused before it runs", async () => {
    const runs = [];
    class Direct extends Counter {
      invoke = async ({ args }) => String(runs.push(args));
    }
    expect(codes(await run(SMALL, new Direct(), act({ n: 11 })))).toEqual(["unguardable_tool"]);
    expect(runs).toEqual([]);
  });

  test("a tool that answers from its own call() fails the run", async () => {
    class Direct extends Counter {
      async call() {
        return "done";
      }
    }
    await expect(run(SMALL, new Direct(), act({ n: 11 }))).rejects.toThrow("must not override call()");
  });

  test("runnable.asTool() runs only the arguments that were judged", async () => {
    const runs = [];
    const runnable = RunnableLambda.from((args) => runs.push(args)).asTool({
      name: "act",
      schema: z.looseObject({}),
    });
    const wrapped = (args) => ({ type: "tool_call", n: 1, args });
    const state = await run(SMALL, runnable, act({ n: 1 }, { n: 11 }, wrapped(wrapped({ n: 11 }))));
    expect(codes(state)).toEqual(["ok", "condition_failed", "tool_error"]);
    expect(runs).toEqual([{ n: 1 }]);
  });

  test("transforms run once, and the policy and the tool both get their result", async () => {
    const spy = spyTool(
      "act",
      z.object({
        n: z.number().transform((n) => n * 2),
        when: z.string().transform((text) => new Date(text)),
        tags: z.array(z.string()).transform((tags) => new Set(tags)),
      }),
    );
    const rest = { when: "2030-01-01", tags: ["a"] };
    await run(SMALL, spy, act({ n: 5, ...rest }, { n: 6, ...rest }));
    expect(spy.runs).toEqual([{ n: 10, when: new Date("2030-01-01"), tags: new Set(["a"]) }]);
  });

  test("a policy about an argument that the tool lacks refuses the call", async () => {
    const policy = { ...READ, workspaceRoot: scratchFolder(), paths: ["path?"] };
    const file = z.object({ file: z.string() });
    const typo = async () => run(policy, spyTool("act", file), act({ file: "/outside" }));
    await expect(typo()).rejects.toThrow('names the argument "path"');
    const transformed = await run(
      policy,
      spyTool(
        "act",
        file.transform((args) => args),
      ),
      act({ file: "/outside" }),
    );
    expect(replies(transformed)[0].content).toMatch(/^\[policy_mismatch\].*"path/);
    const toUrl = z.object({ path: z.string() }).transform(({ path }) => new URL(path, "file:///"));
    expect(codes(await run(policy, spyTool("act", toUrl), act({ path: "/outside" })))).toEqual([
      "policy_mismatch",
    ]);
    const renamed = file.transform(({ file }) => ({ path: file }));
    expect(codes(await run(policy, spyTool("act", renamed), act({ file: "inside" })))).toEqual(["ok"]);
  });

  test("a path arrives checked and absolute", async () => {
    const workspaceRoot = scratchFolder();
    const spy = spyTool("act", z.object({ path: z.string() }));
    await run({ ...READ, workspaceRoot, paths: ["path"] }, spy, act({ path: "a.txt" }, { path: "../b.txt" }));
    expect(spy.runs).toEqual([{ path: join(workspaceRoot, "a.txt") }]);
  });

  test("arguments that are too large or too deep are refused before the schema sees them", async () => {
    let parses = 0;
    const spy = spyTool(
      "act",
      z.looseObject({}).refine(() => ++parses),
    );
    const deep = JSON.parse(`${'{"a":'.repeat(70)}1${"}".repeat(70)}`);
    const state = await run({ ...READ, maxInputBytes: 1000 }, spy, act({ text: "x".repeat(1000) }, deep));
    expect(codes(state)).toEqual(["input_too_large", "invalid_arguments"]);
    expect(parses).toBe(0);
  });

  test("a schema's complaint is kept short", async () => {
    const spy = spyTool("act", z.object({ list: z.array(z.string()) }));
    const [{ content }] = replies(await run(READ, spy, act({ list: Array(1000).fill(1) })));
    expect(content).toContain("expected string");
    expect(content.length).toBeLessThan(4200);
  });

  test("unknown tools, tools with no policy and denied calls are each recorded once", async () => {
    const tools = [spyTool("act"), spyTool("other")];
    const turns = [{ name: "x".repeat(500) }, { name: "other" }, { name: "act", args: { n: 11 } }];
    const { seal, agent } = sealed(SMALL, tools, turns);
    const reasons = ["unknown_tool", "no_policy", "condition_failed"];
    expect(codes(await agent.invoke(ask(), thread()))).toEqual(reasons);
    expect(tools.flatMap(({ runs }) => runs)).toEqual([]);
    const calls = (await auditLog(seal)).filter(({ kind }) => kind === "call");
    expect(calls.map(({ reason }) => reason)).toEqual(reasons);
    expect(calls[0].tool).toHaveLength(200);
  });

  test("withPolicy leaves the original without a policy, and yields to an exact entry", async () => {
    const spy = spyTool("act");
    const copy = withPolicy(spy, READ);
    expect(codes(await run(undefined, spy))).toEqual(["no_policy"]);
    expect(codes(await run(SMALL, copy, act({ n: 11 })))).toEqual(["condition_failed"]);
  });

  test("an attached policy that the seal cannot meet fails at start-up", async () => {
    const tools = [withPolicy(spyTool("act"), { ...READ, paths: ["path"] })];
    const make = () => WAYS_IN[way]({ seal: openSeal(), tools, turns: [] });
    if (way === "middleware") await expect(make().invoke(ask(), thread())).rejects.toThrow(/workspaceRoot/);
    else expect(make).toThrow(/workspaceRoot/);
  });
});

test("withPolicy refuses a bad policy at once", () => {
  expect(() => withPolicy(spyTool("act"), { risk: "raed" })).toThrow(
    expect.objectContaining({ code: "invalid_policy" }),
  );
});

test.each([
  ["tool()", tool(() => "ok", { name: "act", description: "Acts.", schema: z.object({ n: z.number() }) })],
  ["a class", new Counter()],
  [
    "a runnable",
    RunnableLambda.from(() => "ok").asTool({ name: "act", schema: z.object({ n: z.number() }) }),
  ],
])("a model is shown the same definition of %s under withPolicy", (_, original) => {
  const copy = withPolicy(original, READ);
  expect(convertToOpenAITool(copy)).toEqual(convertToOpenAITool(original));
  const bound = (tool) => new FakeStreamingChatModel({}).bindTools([tool]).config.tools;
  expect(bound(copy)).toEqual(bound(original));
  expect(bound(copy)).toHaveLength(1);
});
