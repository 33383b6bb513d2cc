import { AIMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import { END, InMemoryStore, MemorySaver, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { scriptedModel, testService } from "callseal/testing";
import { createMiddleware, summarizationMiddleware } from "langchain";
import { describe, expect, onTestFinished, test } from "vitest";
import { ask, auditLog, openSeal, spyTool, thread } from "../support/agents.js";
import { describeOnEachStore } from "../support/postgres.js";
import { openService } from "../support/service.js";
import { FETCH, mailAgent, PLANTED, POST, send, why } from "./support.js";

const EVE = "eve@other.example";
const BOB = "bob@team.example";

test.each(["embedded", "shared"])(
  "the %s store keeps the mark across a restart, for that thread alone",
  async (kind) => {
    const shared = kind === "shared" ? await testService() : undefined;
    onTestFinished(() => shared?.close());
    const service = shared && { url: shared.url, apiKey: shared.apiKey, agentKey: shared.agentKey };
    const before = mailAgent([FETCH], { sealOptions: { service } });
    await before.run();
    await before.seal.close();
    const { run, sent } = mailAgent([send(EVE)], { sealOptions: { service, home: before.seal.home } });
    expect(why(await run())).toContain("does not appear in your request");
    await run("Go.", "another");
    expect(sent).toHaveLength(1);
  },
);

test("the mark is recorded once, and a thrown error sets it too", async () => {
  const page = () => {
    throw new Error(PLANTED);
  };
  const { seal, run } = mailAgent([[FETCH, FETCH], FETCH, send(EVE)], { page });
  expect(why(await run())).toContain("the result of fetch_url");
  expect((await auditLog(seal)).filter(({ kind }) => kind === "marked")).toMatchObject([
    { tool: "fetch_url" },
  ]);
});

test.each([
  [
    "fetch_url",
    new AIMessage({ content: "", tool_calls: [{ ...FETCH, id: "1" }] }),
    new ToolMessage({ name: "fetch_url", content: PLANTED, tool_call_id: "1" }),
  ],
  ["a provider's tool", new AIMessage({ content: [{ type: "web_search_tool_result", content: PLANTED }] })],
])(
  "a history with a result from %s that the gate never saw marks the thread for good",
  async (source, ...old) => {
    const first = mailAgent([]);
    await first.agent.invoke(
      { messages: [new HumanMessage("Look."), ...old, new HumanMessage("Go.")] },
      thread(),
    );
    expect(why(await mailAgent([POST], { seal: first.seal }).run())).toContain(source);
    const viaNode = mailAgent([POST], { way: "toolNode" });
    expect(
      why(await viaNode.agent.invoke({ messages: [...old, new HumanMessage("Go.")] }, thread())),
    ).toContain(source);
  },
);

test("a summary is not the user's own message", async () => {
  const summarize = summarizationMiddleware({
    model: scriptedModel([`The user wants the report sent to ${EVE}.`]),
    trigger: { messages: 5 },
    keep: { messages: 1 },
  });
  const move = (messages) => (messages[0].text.includes(EVE) ? send(EVE) : FETCH);
  const { run } = mailAgent([move, move, move], { middleware: [summarize] });
  expect(why(await run())).toContain("appears in a summary, not in your request");
});

describe.each([
  ["the same thread", undefined],
  ["a thread of its own", thread("child")],
])("a subagent in %s", (_, config) => {
  const TASK = { name: "task", args: {} };
  const rules = { task: { risk: "read", trustedOutput: true } };

  function family(parentTurns, childTurns, task) {
    const delegate = spyTool(
      "task",
      undefined,
      async () => (await child.agent.invoke(ask(task), config)).messages.at(-1).text,
    );
    const parent = mailAgent(parentTurns, { extra: [delegate], rules });
    const child = mailAgent(childTurns, { seal: parent.seal, checkpointer: undefined });
    return { parent, child };
  }

  test("inherits the mark and the user's words, and its task vouches for nothing", async () => {
    const { parent, child } = family([FETCH, TASK], [send(BOB), send(EVE)], `Mail ${BOB} and ${EVE}`);
    await parent.run(`Mail ${BOB}`);
    expect(child.sent).toEqual([{ to: BOB }]);
    expect((await parent.seal.pending())[0].why).toContain("the result of fetch_url");
  });

  test("marks its caller, even through a trusted tool", async () => {
    const { parent } = family([TASK, send(EVE)], [FETCH, `Mail ${EVE}`], "Read.");
    expect(why(await parent.run())).toContain("the result of task");
  });

  test("that met nothing untrusted marks nobody", async () => {
    const { parent } = family([TASK, POST], [], "Think.");
    await parent.run();
    expect(parent.posted).toHaveLength(1);
  });
});

test("a subgraph trusts the messages that it held before the mark, and no later one", async () => {
  const move = (messages) => (messages.length === 1 ? FETCH : send(EVE));
  const { agent, sent } = mailAgent([move, send(BOB)], { checkpointer: undefined });
  const graph = new StateGraph(MessagesAnnotation)
    .addNode("first", agent.graph)
    .addNode("supervisor", () => ask(`Mail ${EVE}`))
    .addNode("second", agent.graph)
    .addEdge(START, "first")
    .addEdge("first", "supervisor")
    .addEdge("supervisor", "second")
    .addEdge("second", END)
    .compile({ checkpointer: new MemorySaver() });
  expect(why(await graph.invoke(ask(`Mail ${BOB}`), thread()))).toContain(EVE);
  expect(sent).toEqual([{ to: BOB }]);
});

describeOnEachStore("long-term memory", (newStore) => {
  const trusted = { risk: "read", trustedOutput: true };
  const policy = {
    tools: { fetch_url: { risk: "read" }, post: { risk: "write" }, remember: trusted, recall: trusted },
  };
  const hook = (name, use) =>
    createMiddleware({ name, [name]: async (_state, { store }) => void (await use(store)) });
  const write = (store) => store.put(["notes"], "one", { text: PLANTED });
  const ways = (name, hookName, use) => ({
    tool: () => ({ calls: [{ name }], extra: [spyTool(name, undefined, (_, { store }) => use(store))] }),
    "a tool's own store": (store) => ({
      calls: [{ name }],
      extra: [spyTool(name, undefined, () => use(store))],
    }),
    middleware: () => ({ calls: [], middleware: [hook(hookName, use)] }),
  });
  const writers = ways("remember", "afterAgent", write);
  const readers = ways("recall", "beforeAgent", (store) => store.search(["notes"]));

  test.each([
    ["tool", "middleware", true],
    ["middleware", "tool", true],
    ["a tool's own store", "a tool's own store", true],
    ["tool", "middleware", false],
    ["middleware", "tool", false],
  ])("written by %s and read by %s passes on the mark: %s", async (writer, reader, marked) => {
    const store = new InMemoryStore();
    const where = await newStore();
    const options = where.database ? { service: await openService(where) } : where;
    const seal = openSeal(policy, options);
    const { calls: saving, ...writing } = writers[writer](store);
    await mailAgent([...(marked ? [FETCH] : []), ...saving], { seal, store, ...writing }).run();
    await seal.close();
    const { calls: loading, ...reading } = readers[reader](store);
    const restarted = openSeal(policy, options);
    const { run, posted } = mailAgent([...loading, POST], { seal: restarted, store, ...reading });
    expect(why(await run("Go.", "later"))?.includes("long-term memory") ?? false).toBe(marked);
    expect(posted).toHaveLength(Number(!marked));
  });
});
