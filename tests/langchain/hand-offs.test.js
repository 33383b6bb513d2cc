import { AIMessage, ToolMessage } from "@langchain/core/messages";
import {
  Annotation,
  Command,
  MemorySaver,
  MessagesAnnotation,
  Send,
  START,
  StateGraph,
} from "@langchain/langgraph";
import { expect, test } from "vitest";
import { ask, openSeal, spyTool, thread } from "../support/agents.js";
import { act, collect, eachWay, WRITE, wayIn } from "./way.js";

const Team = Annotation.Root({
  ...MessagesAnnotation.spec,
  log: Annotation({ reducer: (log, more) => [...log, ...more], default: () => [] }),
});

/** A graph in which `first` can hand over to a colleague. */
const team = (first) =>
  new StateGraph(Team)
    .addNode("first", first.graph ?? first, { ends: ["colleague"] })
    .addNode("colleague", ({ n }) => ({ log: [`colleague ${n ?? "by name"}`] }))
    .addEdge(START, "first")
    .compile({ checkpointer: new MemorySaver() });

const handOff = (goto, update) => new Command({ graph: Command.PARENT, goto, update });
const inherited = { checkpointer: undefined };
const toColleague = () => handOff("colleague", { log: ["handed"] });
const thrownByGraph = (_, config) =>
  new StateGraph(Team).addNode("inner", toColleague).addEdge(START, "inner").compile().invoke({}, config);

eachWay(({ sealed, bare }) => {
  test.each([
    ["by name", act({}), toColleague],
    ["by name, in parallel calls", act({}, {}), toColleague],
    ["by Send", act({ n: 1 }), ({ n }) => handOff([new Send("colleague", { n })])],
    [
      "by Send, in parallel calls",
      act({ n: 1 }, { n: 2 }),
      ({ n }) => handOff([new Send("colleague", { n })]),
    ],
  ])("hands over %s as a bare agent does", async (_, turns, body) => {
    const logOf = async (agent) => (await team(agent).invoke(ask(), thread())).log;
    const tool = spyTool("act", undefined, body);
    const expected = await logOf(bare(tool, turns, inherited));
    expect(expected.join()).toContain("colleague");
    expect(await logOf(sealed({ ...WRITE, parallelSafe: true }, tool, turns, inherited).agent)).toEqual(
      expected,
    );
  });
});

function afterCalls(body, ...argsList) {
  const tool = spyTool("act", undefined, body);
  const tool_calls = argsList.map((args, at) => ({ name: "act", args, id: `call ${at}` }));
  const node = openSeal({ tools: { act: WRITE } }).toolNode([tool]);
  return { tool, node, input: { messages: [new AIMessage({ content: "", tool_calls })] } };
}

test.each([
  [
    "goto and update",
    [{}],
    () => new Command({ goto: "colleague", update: { log: ["handed"] } }),
    ["handed", "colleague by name"],
  ],
  [
    "parallel Sends",
    [{ n: 1 }, { n: 2 }],
    ({ n }) => new Command({ goto: new Send("colleague", { n }) }),
    ["colleague 1", "colleague 2"],
  ],
  ["a hand-off from a graph inside the tool", [{}], thrownByGraph, ["handed", "colleague by name"]],
  ["parallel hand-offs from graphs inside tools", [{}, {}], thrownByGraph, ["handed", "colleague by name"]],
])("a replay repeats %s without running the tool again", async (_, argsList, body, log) => {
  const { tool, node, input } = afterCalls(body, ...argsList);
  const graph = team(node);
  expect((await graph.invoke(input, thread())).log).toEqual(log);
  const before = (await collect(graph.getStateHistory(thread()))).find(({ next }) => next[0] === "first");
  expect((await graph.invoke(new Command({ resume: "wake" }), before.config)).log).toEqual(log);
  expect(tool.runs).toHaveLength(argsList.length);
});

test("parallel hand-offs from a tool node keep every Send and every update", async () => {
  const tool = spyTool("act", undefined, ({ n }) =>
    handOff([new Send("colleague", { n })], { log: [`handed ${n}`] }),
  );
  const { agent } = wayIn("toolNode").sealed(WRITE, tool, act({ n: 1 }, { n: 2 }), inherited);
  const { log } = await team(agent).invoke(ask(), thread());
  expect(log).toEqual(["handed 1", "handed 2", "colleague 1", "colleague 2"]);
});

test("a replayed Command still holds real Sends", async () => {
  const { tool, node, input } = afterCalls(() => handOff([new Send("colleague", { n: 1 })]), {});
  let replayed;
  const twice = async (_, config) => {
    await node(input, config);
    [replayed] = await node(input, config);
    return {};
  };
  await team(twice).invoke(ask(), thread());
  expect(tool.runs).toHaveLength(1);
  expect(replayed.goto).toEqual([expect.any(Send)]);
});

test("a tool node takes a list of messages or one sent call, and skips answered calls", async () => {
  const { node, input } = afterCalls(({ n }) => `ran ${n}`, { n: 1 }, { n: 2 });
  const answered = new ToolMessage({ content: "earlier", tool_call_id: "call 0" });
  expect(await node([...input.messages, answered])).toMatchObject([{ content: "ran 2" }]);
  expect(await node({ lg_tool_call: input.messages[0].tool_calls[0] })).toMatchObject({
    messages: [{ content: "ran 1" }],
  });
  await expect(node({ messages: [] })).rejects.toThrow("a message from the model");
});

test("a node that loops over a tool node runs each new call, though the arguments repeat", async () => {
  const { tool, node } = afterCalls(() => "ok");
  const loop = async (_, config) => {
    for (const id of ["one", "two"]) await node({ lg_tool_call: { name: "act", args: {}, id } }, config);
    return {};
  };
  await team(loop).invoke(ask(), thread());
  expect(tool.runs).toHaveLength(2);
});
