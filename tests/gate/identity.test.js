import { setTimeout as sleep } from "node:timers/promises";
import { AIMessage } from "@langchain/core/messages";
import { Annotation, MemorySaver, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { createSecuredAgent } from "callseal";
import { scriptedModel } from "callseal/testing";
import { createAgent, createMiddleware } from "langchain";
import { describe, expect, test, vi } from "vitest";
import { ask, auditLog, codes, openSeal, replies, spyTool, thread, WAYS_IN } from "../support/agents.js";

const PAY = { name: "pay", args: { amount: 5 } };
const policy = { tools: { pay: { risk: "write", trustedOutput: true }, look: { risk: "read" } } };

async function beforeTools(graph) {
  for await (const state of graph.getStateHistory(thread())) {
    if (state.next.includes("tools")) return state.config;
  }
}

describe("a call whose message has no id", () => {
  const State = Annotation.Root({
    messages: Annotation({ reducer: (a, b) => a.concat(b), default: () => [] }),
  });
  const graphOf = (seal, pay, calls) =>
    new StateGraph(State)
      .addNode("model", () => ({ messages: [new AIMessage({ content: "", tool_calls: calls })] }))
      .addNode("tools", seal.toolNode([pay]))
      .addEdge(START, "model")
      .addEdge("model", "tools")
      .compile({ checkpointer: new MemorySaver() });

  test.each([
    ["one call", [{ ...PAY, id: "1" }]],
    ["a call with no id", [PAY]],
    ["two equal calls", [PAY, PAY]],
  ])("runs once, however often its checkpoint is replayed: %s", async (_, calls) => {
    const pay = spyTool("pay");
    const graph = graphOf(openSeal(policy), pay, calls);
    await graph.invoke(ask(), thread());
    const old = await beforeTools(graph);
    await graph.invoke(null, old);
    const replayed = await graph.invoke(null, old);
    expect(pay.runs).toHaveLength(calls.length);
    expect(replies(replayed).map(({ content }) => content)).toEqual(calls.map(() => "ok"));
  });

  test("keeps the name of its task, if the ledger already has it under that", async () => {
    const [pay, call] = [spyTool("pay"), { ...PAY, id: "1" }];
    const tools = openSeal(policy).toolNode([pay]);
    let crashed = false;
    async function node(_, config) {
      if (crashed) return tools({ messages: [new AIMessage({ content: "", tool_calls: [call] })] }, config);
      // With no history, a call is named by its task, as version 0.1 named any whose message had no id.
      await tools({ messages: [], lg_tool_call: call }, config);
      crashed = true;
      throw new Error("Crashed.");
    }
    const checkpointer = new MemorySaver();
    const graph = new StateGraph(State)
      .addNode("tools", node)
      .addEdge(START, "tools")
      .compile({ checkpointer });
    await expect(graph.invoke({}, thread())).rejects.toThrow("Crashed.");
    expect(codes(await graph.invoke(null, thread()))).toEqual(["ok"]);
    expect(pay.runs).toHaveLength(1);
  });

  test("is another call at each visit, even when the state keeps no history", async () => {
    const pay = spyTool("pay");
    const graph = new StateGraph(Annotation.Root({ messages: Annotation(), left: Annotation() }))
      .addNode("plan", ({ left }) => ({
        left: left - 1,
        messages: [new AIMessage({ content: "", tool_calls: [PAY] })],
      }))
      .addNode("tools", openSeal(policy).toolNode([pay]))
      .addEdge(START, "plan")
      .addEdge("plan", "tools")
      .addConditionalEdges("tools", ({ left }) => (left > 0 ? "plan" : "__end__"))
      .compile({ checkpointer: new MemorySaver() });
    await graph.invoke({ left: 2 }, thread());
    await graph.invoke({ left: 1 }, thread());
    expect(pay.runs).toHaveLength(3);
    await graph.invoke(null, await beforeTools(graph));
    expect(pay.runs).toHaveLength(3);
  });

  test("is another call when the model makes it again in a later turn", async () => {
    const pay = spyTool("pay");
    const graph = graphOf(openSeal(policy), pay, [{ ...PAY, id: "1" }]);
    await graph.invoke(ask(), thread());
    await graph.invoke(ask(), thread());
    expect(pay.runs).toHaveLength(2);
  });
});

test("a call to which middleware gives a new id runs once, however often it is replayed", async () => {
  const pay = spyTool("pay");
  const renaming = createMiddleware({
    name: "renaming",
    async wrapToolCall(request, handler) {
      const reply = await handler({ ...request, toolCall: { ...request.toolCall, id: crypto.randomUUID() } });
      return Object.assign(reply, { tool_call_id: request.toolCall.id });
    },
  });
  const agent = WAYS_IN.createSecuredAgent({
    seal: openSeal(policy),
    tools: [pay],
    turns: [PAY],
    middleware: [renaming],
  });
  await agent.invoke(ask(), thread());
  await agent.invoke(null, await beforeTools(agent.graph));
  expect(pay.runs).toHaveLength(1);
});

describe.each(Object.entries(WAYS_IN))("replicas that share a checkpointer, through %s", (_, build) => {
  test("with a home each: the second repeats nothing that the first began, and names the cure", async () => {
    const checkpointer = SqliteSaver.fromConnString(":memory:");
    const dying = new AbortController();
    const pay = spyTool("pay", undefined, () => new Promise(() => setTimeout(() => dying.abort(), 20)));
    const replica = () => build({ seal: openSeal(policy), tools: [pay], turns: [PAY], checkpointer });
    await expect(replica().invoke(ask(), { ...thread(), signal: dying.signal })).rejects.toThrow();
    const state = await replica().invoke(null, thread());
    expect(pay.runs).toHaveLength(1);
    expect(codes(state)).toEqual(["ledger_mismatch"]);
    expect(replies(state)[0].content).toMatch(/Start a new thread.*a shared service, or a home that lasts/);
  });

  test("with a home each: no limit restarts, reads go on, and the first still serves the thread", async () => {
    const checkpointer = new MemorySaver();
    const limited = {
      tools: { ...policy.tools, pay: { ...policy.tools.pay, limits: [{ calls: 2, per: "thread" }] } },
    };
    const [first, second] = [openSeal(limited), openSeal(limited)];
    const tools = [spyTool("pay"), spyTool("look")];
    const turn = async (seal, call, id) => {
      const model = scriptedModel([call, "Done.", call, "Done.", call, "Done.", call, "Done."]);
      return codes(await build({ seal, tools, model, turns: [], checkpointer }).invoke(ask(), thread(id))).at(
        -1,
      );
    };
    expect(await turn(first, PAY)).toBe("ok");
    expect(await turn(second, PAY)).toBe("ledger_mismatch");
    expect(await turn(first, PAY)).toBe("ok");
    expect(await turn(second, { name: "look" })).toBe("ok");
    expect(await turn(second, PAY, "new")).toBe("ok");
  });

  test("with one home: either carries on", async () => {
    const [checkpointer, first, pay] = [new MemorySaver(), openSeal(policy), spyTool("pay")];
    for (const seal of [first, openSeal(policy, { home: first.home })]) {
      await build({ seal, tools: [pay], turns: [PAY, "Done.", PAY], checkpointer }).invoke(ask(), thread());
    }
    expect(pay.runs).toHaveLength(2);
  });
});

test("of two replicas that resume a thread at once, each with its own home, at most one pays", async () => {
  class Slow extends MemorySaver {
    put = (...args) => sleep(5).then(() => super.put(...args));
  }
  const [checkpointer, pay] = [new Slow(), spyTool("pay")];
  const replicas = [openSeal(policy), openSeal(policy)].map((seal) =>
    WAYS_IN.toolNode({ seal, tools: [pay], turns: [PAY], checkpointer, interruptBefore: ["tools"] }),
  );
  for (const id of ["opens the stores", "a", "b", "c"]) {
    pay.runs.length = 0;
    await replicas[0].invoke(ask(), thread(id));
    await Promise.all(replicas.map((replica) => replica.invoke(null, thread(id))));
    expect(pay.runs.length).toBeLessThan(2);
  }
});

test("a nested agent's mark reaches another ledger, though its messages do not", async () => {
  const [checkpointer, tools] = [new MemorySaver(), [spyTool("look"), spyTool("pay")]];
  function through(node, call) {
    const agent = createSecuredAgent({ seal: openSeal(policy), tools, model: scriptedModel([call]) });
    return new StateGraph(MessagesAnnotation)
      .addNode(node, async () => ({ messages: (await agent.invoke(ask())).messages.slice(-1) }))
      .addEdge(START, node)
      .compile({ checkpointer })
      .invoke(ask(), thread());
  }
  await through("reader", { name: "look" });
  expect((await through("payer", PAY)).__interrupt__).toHaveLength(1);
  expect(tools[1].runs).toEqual([]);
});

test("a thread's budget does not start again under another ledger, and observing refuses nothing", async () => {
  const [checkpointer, pay] = [new MemorySaver(), spyTool("pay")];
  const budgeted = { ...policy, budget: { thread: { toolCalls: 10 } } };
  const turn = (seal) =>
    WAYS_IN.middleware({ seal, tools: [pay], turns: [PAY, "Done.", PAY], checkpointer }).invoke(
      ask(),
      thread(),
    );
  await turn(openSeal(budgeted));
  await expect(turn(openSeal(budgeted))).rejects.toThrow("Start a new thread");
  vi.spyOn(process.stderr, "write").mockReturnValueOnce(true);
  await turn(openSeal(policy, { mode: "observe" }));
  expect(pay.runs).toHaveLength(2);
});

test("two subagents may each have a ledger of their own", async () => {
  const pay = spyTool("pay");
  const tools = ["a", "b"].map((name) => {
    const agent = createSecuredAgent({ seal: openSeal(policy), tools: [pay], model: scriptedModel([PAY]) });
    return spyTool(name, undefined, async () => codes(await agent.invoke(ask())).join());
  });
  const parent = createAgent({
    model: scriptedModel([{ name: "a" }, { name: "b" }]),
    tools,
    checkpointer: new MemorySaver(),
  });
  expect(replies(await parent.invoke(ask(), thread())).map(({ content }) => content)).toEqual(["ok", "ok"]);
});

test("two agents in one graph may each have a ledger of their own", async () => {
  const pay = spyTool("pay");
  const agent = (turns) =>
    createSecuredAgent({ seal: openSeal(policy), tools: [pay], model: scriptedModel(turns) }).graph;
  const graph = new StateGraph(MessagesAnnotation)
    .addNode("first", agent([PAY, "Done."]))
    .addNode("second", agent([PAY, "Done.", PAY]))
    .addEdge(START, "first")
    .addEdge("first", "second")
    .compile({ checkpointer: new MemorySaver() });
  expect(codes(await graph.invoke(ask(), thread()))).toEqual(["ok", "ok"]);
});

test("the note of a thread's ledger is not in its history", async () => {
  const lengths = [];
  for (const middleware of [[], [openSeal(policy).middleware()]]) {
    const model = scriptedModel([PAY]);
    const { graph } = createAgent({
      model,
      tools: [spyTool("pay")],
      checkpointer: new MemorySaver(),
      middleware,
    });
    await graph.invoke(ask(), thread());
    let length = 0;
    for await (const _ of graph.getStateHistory(thread())) length++;
    lengths.push(length);
  }
  expect(lengths[1]).toBe(lengths[0]);
});

describe.each(Object.entries(WAYS_IN))(
  "a run that is aborted before its tool starts, through %s",
  (_, build) => {
    test("is recorded as aborted at whatever moment that is, and runs once when it is resumed", async () => {
      const seal = openSeal(policy);
      const aborted = [];
      await build({ seal, tools: [spyTool("pay")], turns: [PAY] }).invoke(ask(), thread("opens the store"));
      for (let turns = 0; turns < 6; turns++) {
        const [pay, stop, id] = [spyTool("pay"), new AbortController(), `after ${turns}`];
        const abortAfter = (left) => (left === 0 ? stop.abort() : setImmediate(abortAfter, left - 1));
        const callbacks = [{ awaitHandlers: true, handleToolStart: () => void abortAfter(turns) }];
        const agent = build({ seal, tools: [pay], turns: [PAY] });
        await agent.invoke(ask(), { ...thread(id), signal: stop.signal, callbacks }).catch(() => {});
        await new Promise((resolve) => setTimeout(resolve, 30));
        if (pay.runs.length > 0) continue;
        aborted.push(id);
        expect(codes(await agent.invoke(null, thread(id)))).toEqual(["ok"]);
        expect(pay.runs).toHaveLength(1);
      }
      const log = (await auditLog(seal)).filter(({ kind }) => kind === "call");
      const firsts = aborted.map((id) => log.find((record) => record.thread === id));
      expect(firsts.map(({ outcome, reason }) => [outcome, reason])).toEqual(
        aborted.map(() => ["refused", "aborted"]),
      );
      // At least one abort came after the claim.
      expect(firsts.some(({ challenge }) => challenge)).toBe(true);
    });
  },
);
