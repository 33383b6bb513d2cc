import { MemorySaver, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { createSecuredDeepAgent } from "callseal/deepagents";
import { scriptedModel, testApprover } from "callseal/testing";
import { createDeepAgent } from "deepagents";
import { createAgent } from "langchain";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { ask, BARE, codes, openSeal, replies, resume, spyTool, thread, WAYS_IN } from "../support/agents.js";

const pay = (amount) => ({ name: "pay", args: { amount } });
const task = (subagent_type) => ({ name: "task", args: { subagent_type, description: "Work." } });
const PAY = { risk: "write", afterUntrusted: "allow", allow: { amount: { max: 100 } } };
const named = { name: "worker", description: "Works." };

const KINDS = {
  "general-purpose": () => undefined,
  declared: ({ turns }) => ({ ...named, systemPrompt: "Work.", model: scriptedModel(turns) }),
  forked: ({ turns }) => ({ ...named, mode: "fork", model: scriptedModel(turns) }),
  "compiled agent": ({ turns, tools }) => ({
    ...named,
    runnable: createAgent({ model: scriptedModel(turns), tools }),
  }),
  "compiled graph": (parts) => ({
    ...named,
    runnable: WAYS_IN.toolNode({ ...parts, checkpointer: undefined }),
  }),
  "compiled deep agent": ({ turns, ...parts }) => ({
    ...named,
    runnable: createSecuredDeepAgent({ ...parts, model: scriptedModel(turns) }),
  }),
};

function family(kind, turns, { entry = PAY, policy, before = [], budget } = {}) {
  const requests = [];
  const onApproval = ({ id }) => void requests.push(id);
  const seal = openSeal({ tools: { pay: entry }, ...(budget && { budget }) }, { onApproval });
  const spy = spyTool("pay", z.object({ amount: z.number() }));
  const worker = KINDS[kind]({ seal, turns, tools: [spy] });
  const own = [...before, task(worker?.name ?? kind)];
  // The general-purpose subagent shares its parent's model.
  const turn = (index) => (messages) =>
    (messages.some(({ text }) => text === "Work.") ? turns : own)[index] ?? "Done.";
  const agent = createSecuredDeepAgent({
    seal,
    model: scriptedModel([0, 1, 2, 3].map(turn)),
    tools: [spy],
    checkpointer: new MemorySaver(),
    subagents: worker ? [{ ...worker, policy }] : [],
  });
  return { seal, agent, requests, paid: () => spy.runs.map(({ amount }) => amount) };
}

describe.each(Object.keys(KINDS))("a %s subagent", (kind) => {
  test("runs a permitted call and not a forbidden one, within its parent's limit", async () => {
    const entry = { ...PAY, limits: [{ calls: 2, per: "thread" }] };
    const { agent, paid } = family(kind, [pay(500), pay(2), pay(3)], { entry, before: [pay(1)] });
    expect(codes(await agent.invoke(ask(), thread()))).toEqual(["ok", "ok"]);
    expect(paid()).toEqual([1, 2]);
  });

  test("pauses for a passkey, resumes and runs once", async () => {
    const entry = { ...PAY, autoApprove: { amount: { max: 10 } } };
    const { seal, agent, paid, requests } = family(kind, [pay(1), pay(50)], { entry });
    const approver = await testApprover(seal);
    await agent.invoke(ask(), thread());
    await agent.invoke(resume(), thread());
    expect(paid()).toEqual([1]);
    expect(requests).toHaveLength(1);
    await approver.approve(requests[0]);
    expect(codes(await agent.invoke(resume(), thread()))).toEqual(["ok"]);
    expect(paid()).toEqual([1, 50]);
  });
});

describe.each(["declared", "forked", "compiled agent"])("the policy of a %s subagent", (kind) => {
  test.each([
    ["narrows", { pay: { ...PAY, allow: { amount: { max: 5 } } } }, [1]],
    ["cannot widen", { pay: { risk: "read" } }, [1, 50]],
    ["adds a limit", { pay: { ...PAY, limits: [{ calls: 1, per: "thread" }] } }, [1]],
    ["denies what it leaves out", {}, []],
  ])("%s", async (_, tools, expected) => {
    const { agent, paid } = family(kind, [pay(1), pay(50), pay(500)], { policy: { tools } });
    await agent.invoke(ask(), thread());
    expect(paid()).toEqual(expected);
  });
});

test("a subagent spends its parent's budget", async () => {
  const budget = { thread: { toolCalls: 3 } };
  const { agent, paid } = family("declared", [pay(2), pay(3)], { budget, before: [pay(1)] });
  await agent.invoke(ask(), thread());
  expect(paid()).toEqual([1, 2]);
});

test.each([
  ["a graph with no gate", () => ({ runnable: BARE.toolNode({ tools: [], turns: [] }) }), /seal\.toolNode/],
  [
    "a plain deep agent",
    () => ({ runnable: createDeepAgent({ model: scriptedModel([]) }) }),
    /createSecuredDeepAgent/,
  ],
  ["a remote subagent", () => ({ graphId: "remote" }), /another server/],
  ["another seal", () => KINDS["compiled graph"]({ seal: openSeal(), tools: [], turns: [] }), /same seal/],
  ["a field that cannot narrow", () => ({ policy: { tools: { pay: { ...PAY, quorum: 2 } } } }), /"quorum"/],
  ["a twin of a file tool", () => ({ tools: [spyTool("write_file")] }), /Rename the tool/],
])("%s is refused at start-up", (_, fields, message) => {
  const options = { seal: openSeal(), model: scriptedModel([]), subagents: [{ ...named, ...fields() }] };
  expect(() => createSecuredDeepAgent(options)).toThrow(message);
});

test("the plain middleware refuses task, and names the fix", async () => {
  const middleware = [openSeal({ tools: { task: { risk: "read" } } }).middleware()];
  const agent = createDeepAgent({ model: scriptedModel([task("general-purpose")]), middleware });
  expect(replies(await agent.invoke(ask()))[0].text).toMatch(/unguardable_tool.*createSecuredDeepAgent/);
});

describe("a compiled graph", () => {
  const graphOf = (...nodes) =>
    new StateGraph(MessagesAnnotation).addSequence(nodes).addEdge(START, nodes[0][0]).compile();
  const lead = (seal, runnable) =>
    createSecuredDeepAgent({
      seal,
      model: scriptedModel([task("worker")]),
      checkpointer: new MemorySaver(),
      subagents: [{ ...named, runnable }],
    }).invoke(ask(), thread());

  test("cannot call a tool from a function node, even one named like its tool node", async () => {
    const [seal, spy] = [openSeal({ tools: { pay: PAY } }), spyTool("pay")];
    const stray = graphOf(["tools", () => spy.invoke({ amount: 500 }).then(() => ({}))]);
    const state = await lead(seal, graphOf(["inner", stray], ["tools", seal.toolNode([spy])]));
    expect(spy.runs).toEqual([]);
    expect(replies(state)[0].text).toContain('node "tools" called a tool with no gate');
  });

  test("runs parallel calls in a nested tool node, and the tools that those use", async () => {
    const [seal, helper] = [openSeal({ tools: { pay: PAY } }), spyTool("helper")];
    const helping = BARE.middleware({ tools: [helper], turns: [{ name: "helper" }] });
    const spy = spyTool("pay", undefined, () =>
      helping.invoke(ask(), thread(crypto.randomUUID())).then(() => "ok"),
    );
    const inner = WAYS_IN.toolNode({
      seal,
      tools: [spy],
      turns: [[pay(1), pay(2)]],
      checkpointer: undefined,
    });
    expect(codes(await lead(seal, graphOf(["inner", inner])))).toEqual(["ok"]);
    expect(helper.runs).toHaveLength(2);
  });
});
