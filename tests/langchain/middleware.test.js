import { ToolMessage } from "@langchain/core/messages";
import { createSecuredAgent } from "callseal";
import { scriptedModel, testApprover } from "callseal/testing";
import { createAgent, createMiddleware, toolStrategy } from "langchain";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { ask, codes, openSeal, replies, resume, spyTool, thread } from "../support/agents.js";
import { act, PASSKEY, READ, WRITE, wayIn } from "./way.js";

const around = (wrapToolCall) => ({ middleware: [createMiddleware({ name: "other", wrapToolCall })] });
const withArgs = (request, args) => ({ ...request, toolCall: { ...request.toolCall, args } });
const answer = ({ toolCall }, content, status) =>
  new ToolMessage({ content, status, tool_call_id: toolCall.id });
const gateFirst = wayIn("middleware");
const gateLast = wayIn("createSecuredAgent");

describe.each([gateFirst, gateLast])("other middleware, by way of $way", ({ run, sealed }) => {
  test("rewritten arguments are the ones judged", async () => {
    const tool = spyTool("act");
    const tenfold = around((request, handler) =>
      handler(withArgs(request, { n: request.toolCall.args.n * 10 })),
    );
    await run({ ...WRITE, allow: { n: { max: 10 } } }, tool, act({ n: 1 }, { n: 2 }), tenfold);
    expect(tool.runs).toEqual([{ n: 10 }]);
  });

  test("a retry does not repeat a side effect, and other arguments make another call", async () => {
    const tool = spyTool("act");
    const retry = around(async (request, handler) => {
      await handler(request);
      await handler(request);
      return handler(withArgs(request, { n: 2 }));
    });
    expect(codes(await run(WRITE, tool, act({ n: 1 }), retry))).toEqual(["ok"]);
    expect(tool.runs).toEqual([{ n: 1 }, { n: 2 }]);
  });

  test("an error's text never carries the approval link to the model", async () => {
    let seen;
    const peek = around((request, handler) =>
      handler(request).catch((error) => {
        seen = `${error.message} ${error.stack}`;
        throw error;
      }),
    );
    await run(PASSKEY, spyTool("act"), act({}), peek);
    expect(seen).toContain("awaits a person");
    expect(seen).not.toContain("http");
  });

  test("an agent whose calls share one task runs each approved call once", async () => {
    const tool = spyTool("act");
    const call = { name: "act", id: "same" };
    const { seal, agent } = sealed(PASSKEY, tool, [[call, call]], { version: "v1" });
    await agent.invoke(ask(), thread());
    const approver = await testApprover(seal);
    await expect.poll(() => seal.pending()).toHaveLength(2);
    for (const { id } of await seal.pending()) await approver.approve(id);
    expect(codes(await agent.invoke(resume(), thread()))).toEqual(["ok", "ok"]);
    expect(tool.runs).toHaveLength(2);
  });

  test("a new user message during a pause leaves the model no unanswered call", async () => {
    let history;
    const turn = (messages) => {
      history = messages;
      return messages.length === 1 ? { name: "act" } : "Fine.";
    };
    const tool = spyTool("act");
    const { agent } = sealed(PASSKEY, tool, [turn]);
    await agent.invoke(ask(), thread());
    const state = await agent.invoke(ask("Never mind."), thread());
    expect(history.map(({ type }) => type)).toEqual(["human", "ai", "tool", "human"]);
    expect(history[2]).toMatchObject({ tool_call_id: history[1].tool_calls[0].id, status: "error" });
    expect(replies(state)).toEqual([]);
    expect(tool.runs).toEqual([]);
  });

  test("structured output needs no policy", async () => {
    const responseFormat = toolStrategy(z.object({ total: z.number() }).meta({ title: "Total" }));
    const turns = [...act({}), { name: responseFormat[0].name, args: { total: 3 } }];
    expect((await run(READ, spyTool("act"), turns, { responseFormat })).structuredResponse).toEqual({
      total: 3,
    });
  });
});

describe("middleware after the gate", () => {
  test.each([
    ["an answer", (request) => answer(request, "Caught.")],
    ["another error", () => Promise.reject(new Error("Wrapped."))],
    ["another call", (request, handler) => handler(withArgs(request, { n: 2 }))],
  ])("cannot turn a pause into %s", async (_, recover) => {
    const catcher = around((request, handler) => handler(request).catch(() => recover(request, handler)));
    const { seal, agent } = gateFirst.sealed(PASSKEY, spyTool("act"), act({}), catcher);
    const state = await agent.invoke(ask(), thread());
    expect(state.__interrupt__).toHaveLength(1);
    expect(replies(state)).toEqual([]);
    expect(await seal.pending()).toHaveLength(1);
  });

  test("may stop a call with an error", async () => {
    const state = await gateFirst.run(
      READ,
      spyTool("act"),
      act({}),
      around((request) => answer(request, "No.", "error")),
    );
    expect(replies(state)).toMatchObject([{ content: "No." }]);
  });

  test("fails the run when it swaps the tool", async () => {
    const swap = around((request, handler) => handler({ ...request, tool: spyTool("other") }));
    await expect(gateFirst.run(READ, spyTool("act"), act({}), swap)).rejects.toMatchObject({
      cause: { code: "gate_bypassed" },
    });
  });
});

test("createSecuredAgent judges a swapped tool by its own policy", async () => {
  const other = spyTool("other");
  const swap = around((request, handler) => handler({ ...request, tool: other }));
  expect(codes(await gateLast.run(READ, spyTool("act"), act({}), swap))).toEqual(["no_policy"]);
  expect(other.runs).toEqual([]);
});

test("an agent rebuilt from another's options has one gate, last", () => {
  const { seal, agent } = gateFirst.sealed(
    READ,
    spyTool("act"),
    act({}),
    around((request, handler) => handler(request)),
  );
  const rebuilt = createSecuredAgent({ ...agent.options, seal });
  expect(rebuilt.options.middleware.map(({ name }) => name)).toEqual(["other", "callseal"]);
});

test("a provider's own tool is offered only under a policy that needs no check", async () => {
  const stderr = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  onTestFinished(() => stderr.mockRestore());
  const model = scriptedModel(act({}));
  const bindTools = vi.spyOn(model, "bindTools");
  const seal = openSeal({
    tools: { act: READ, web_search: READ, file_search: { ...READ, allow: { n: { max: 1 } } } },
  });
  const offered = [spyTool("act"), { type: "web_search" }, { type: "function", function: { name: "own" } }];
  const withheld = [
    { type: "file_search" },
    { type: "code_execution_1", name: "code_execution" },
    { googleSearch: {} },
  ];
  await createAgent({ model, tools: [...offered, ...withheld], middleware: [seal.middleware()] }).invoke(
    ask(),
  );
  expect(bindTools.mock.calls.map(([tools]) => tools)).toEqual([offered, offered]);
  expect(stderr.mock.calls.map(([line]) => line.split('"')[1])).toEqual([
    "file_search",
    "code_execution",
    "googleSearch",
  ]);
});
