import { HumanMessage, ToolMessage } from "@langchain/core/messages";
import {
  Annotation,
  Command,
  interrupt,
  MemorySaver,
  MessagesAnnotation,
  START,
  StateGraph,
} from "@langchain/langgraph";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { withPolicy } from "callseal";
import { scriptedModel } from "callseal/testing";
import { expect, test } from "vitest";
import { act, collect, eachWay, READ, WRITE, wayIn } from "../langchain/way.js";
import { ask, openSeal, replies, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { dump, homeText, LINK, MASK, PASSWORD, TOKEN, VALUE } from "./support.js";

const PAIR = { responseFormat: "content_and_artifact" };
const SETTINGS = `password: ${PASSWORD}`;
const DATA = { link: LINK, password: PASSWORD, settings: SETTINGS };
const reply = (config, content, fields) =>
  new ToolMessage({ tool_call_id: config.toolCall.id, content, ...fields });

eachWay(({ sealed, bare }) => {
  test("artifacts, events, chunks and questions reach the application as they do with no seal", async () => {
    const bodies = [
      [() => [SETTINGS, { ...DATA, bytes: Buffer.from(SETTINGS) }], PAIR],
      [(_, config) => reply(config, SETTINGS, { artifact: DATA, response_metadata: DATA })],
      [
        async function* (_, { writer }) {
          writer(DATA);
          yield DATA;
          return SETTINGS;
        },
      ],
      [() => interrupt(DATA)],
    ];
    async function seenBy(agent) {
      const modes = ["custom", "tools", "updates"];
      const chunks = await collect(agent.stream(ask(), { ...thread(), streamMode: modes }));
      const updates = chunks.filter(([mode]) => mode === "updates").map(([, update]) => update);
      const answers = updates.flatMap(({ tools }) => tools?.messages ?? []);
      const data = [
        ...chunks.flatMap(([mode, chunk]) =>
          mode === "custom" ? chunk : chunk.event === "on_tool_event" ? chunk.data : [],
        ),
        ...answers.map(({ artifact, response_metadata }) => ({ artifact, response_metadata })),
        ...updates.flatMap(({ __interrupt__ = [] }) => __interrupt__.map(({ value }) => value)),
      ];
      return { data, texts: answers.map(({ text }) => text).join() };
    }
    for (const parts of bodies) {
      const tool = spyTool("act", undefined, ...parts);
      const [expected, got] = [await seenBy(bare(tool)), await seenBy(sealed(READ, tool).agent)];
      expect(dump(expected.data)).toContain(LINK);
      expect(got.data).toEqual(expected.data);
      expect(got.texts).not.toContain(PASSWORD);
    }
  }, 30_000);
});

const State = Annotation.Root({ ...MessagesAnnotation.spec, saved: Annotation() });
const graphOf = (tools) => {
  const model = scriptedModel(act({}));
  return new StateGraph(State)
    .addNode("model", async ({ messages }) => ({ messages: [await model.invoke(messages)] }))
    .addNode("tools", tools)
    .addEdge(START, "model")
    .addEdge("model", "tools")
    .compile({ checkpointer: new MemorySaver() });
};

test.each([
  ["an object", (update) => update],
  ["pairs", Object.entries],
])(
  "an update as %s keeps its state, on a replay too, and the store holds none in clear",
  async (_, shaped) => {
    const saved = { ...DATA, key: TOKEN, inbox: { messages: [{ content: SETTINGS }] } };
    const tool = spyTool("act", undefined, (_, config) => {
      const messages = [reply(config, SETTINGS), { role: "user", content: SETTINGS }];
      return new Command({ update: shaped({ saved: { ...saved, known: VALUE }, messages }) });
    });
    const seal = openSeal({ tools: { act: WRITE } }, { secrets: { KEY: VALUE } });
    const graph = graphOf(seal.toolNode([tool]));
    const first = await graph.invoke(ask(), thread());
    const before = (await collect(graph.getStateHistory(thread()))).find(({ next }) => next[0] === "tools");
    const replayed = await graph.invoke(null, before.config);
    expect(tool.runs).toHaveLength(1);
    const plain = await graphOf(new ToolNode([tool])).invoke(ask(), thread());
    for (const state of [first, replayed]) {
      expect(state.saved).toEqual({ ...plain.saved, known: seal.handle("KEY") });
      expect(state.messages.slice(2).map(({ text }) => text)).toEqual(
        [1, 2].map(() => seal.redact(SETTINGS)),
      );
    }
    const stored = dump(await seal.trace("thread")) + homeText(seal);
    expect([PASSWORD, TOKEN].filter((secret) => stored.includes(secret))).toEqual([]);
  },
);

test("a hand-off leaves the messages that it repeats as they were", async () => {
  const long = new ToolMessage({ tool_call_id: "old", content: "word ".repeat(100) });
  const tool = spyTool("act", undefined, (_, config) => {
    return new Command({ update: { messages: [...config.state.messages, reply(config, "Handed over.")] } });
  });
  const seal = openSeal({ tools: { act: { ...READ, maxOutputBytes: 100 } } });
  const { messages } = await graphOf(seal.toolNode([tool])).invoke(
    { messages: [long, new HumanMessage(SETTINGS)] },
    thread(),
  );
  expect(messages.map(({ text }) => text)).toEqual([long.text, SETTINGS, "", "Handed over."]);
});

test("a cached result has the same artifact", async () => {
  const tool = spyTool("act", undefined, () => [SETTINGS, DATA], PAIR);
  const state = await wayIn("middleware").run({ ...READ, cache: true }, tool, [...act({}), ...act({})]);
  expect(tool.runs).toHaveLength(1);
  expect(replies(state).map(({ artifact }) => artifact)).toEqual([DATA, DATA]);
});

/** What the model is sent after `turns`. A hand-built graph's goes through `forModel`. */
async function sentBy(way, seal, tools, turns, input = ask()) {
  let sent;
  const look = (messages) => {
    sent = way === "toolNode" ? seal.forModel(messages) : messages;
    return "Done.";
  };
  const state = await WAYS_IN[way]({ seal, tools, turns: [...turns, look] }).invoke(input, thread());
  return { state, text: sent.map(({ text }) => text).join("\n") };
}

eachWay(({ way, bare }) => {
  test("a tool with redact: false shows all but known secrets, and the store holds none in clear", async () => {
    const seal = openSeal({ tools: { other: READ } }, { secrets: { KEY: VALUE } });
    const text = `${SETTINGS} ${TOKEN} `;
    const open = spyTool("act", undefined, () => [text + VALUE, TOKEN], PAIR);
    const tools = [withPolicy(open, { ...WRITE, redact: false }), spyTool("other", undefined, () => text)];
    const sent = await sentBy(way, seal, tools, [{ name: "act" }, { name: "other" }]);
    const [plain] = replies(await bare(open).invoke(ask(), thread()));
    expect(sent.text).toContain(plain.text.replace(VALUE, seal.handle("KEY")));
    expect(sent.text).toContain(seal.redact(text));
    expect(replies(sent.state)[0].artifact).toBe(plain.artifact);
    expect(homeText(seal).includes(TOKEN)).toBe(false);
  });

  test("a key in a tool message that the application supplied is masked for the model alone", async () => {
    const supplied = { role: "tool", tool_call_id: "old", content: [{ type: "text", text: `Use ${TOKEN}` }] };
    const seal = openSeal();
    const { state, text } = await sentBy(way, seal, [], [], { messages: [...ask().messages, supplied] });
    expect(text).toContain(seal.redact(`Use ${TOKEN}`));
    expect(text).not.toContain(TOKEN);
    expect(replies(state)[0].content).toEqual(supplied.content);
  });
});

test("forModel searches a message once", () => {
  let reads = 0;
  const counted = {
    type: "text",
    get text() {
      reads++;
      return TOKEN;
    },
  };
  const [seal, history] = [openSeal(), [{ role: "tool", tool_call_id: "old", content: [counted] }]];
  const [first] = seal.forModel(history);
  expect(first.text).toMatch(MASK);
  reads = 0;
  expect(seal.forModel(history)[0]).toBe(first);
  expect(reads).toBe(0);
});
