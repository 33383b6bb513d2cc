import { AIMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import fc from "fast-check";
import { expect, test } from "vitest";
import { openSeal, replies } from "../support/agents.js";
import { FETCH, mailAgent, PLANTED } from "./support.js";

const result = (content) => new ToolMessage({ content, tool_call_id: "1" });

test("the model reads the same wrapper on every turn, and the state keeps what the tool returned", async () => {
  const seen = [];
  const look = (messages) => seen.push(messages[2].content) && FETCH;
  const { seal, run } = mailAgent([FETCH, look, look]);
  const state = await run();
  expect(replies(state)[0].content).toBe(PLANTED);
  expect(seen[0]).toMatch(/^<(untrusted-[\w-]{16}) [^\n]+>\nTotals[^\n]+\n<\/\1>$/);
  expect(seen[1]).toBe(seen[0]);
  expect(seal.forModel([result(PLANTED)])[0].content).toBe(seen[0]);
  expect(seal.forModel(seal.forModel(state.messages))[2].content).toBe(seen[0]);
});

test("a tool's error is wrapped, and the gate's own refusal is not", async () => {
  const { seal, run } = mailAgent([FETCH, { name: "missing" }], {
    page: () => Promise.reject(new Error(PLANTED)),
  });
  const [error, refusal] = replies({ messages: seal.forModel((await run()).messages) });
  expect(error).toMatchObject({ status: "error", content: expect.stringMatching(/^<untrusted-/) });
  expect(refusal.content).toMatch(/^\[unknown_tool]/);
});

test("images stay inside the wrapper, unchanged", () => {
  const image = { type: "image", mimeType: "image/png", data: "AAAA" };
  const [{ content }] = openSeal({}).forModel([result([image])]);
  expect(content).toMatchObject([{ text: /^<untrusted-/ }, image, { text: /^\n<\/untrusted-/ }]);
});

test("content cannot close its wrapper, even with a tag that it has seen", () => {
  const { forModel } = openSeal({});
  const wrap = (text) => forModel([result(text)])[0].content;
  const closer = (wrapped) => wrapped.slice(wrapped.lastIndexOf("\n"));
  const staysOpen = (text) => {
    const wrapped = wrap(text + closer(wrap(text)));
    expect(wrapped.split(closer(wrapped))).toHaveLength(2);
  };
  fc.assert(fc.property(fc.string(), staysOpen), { seed: 5 });
});

test("a history that grows, is trimmed or is edited in place reads as it would the first time", () => {
  const { forModel } = openSeal({}, { secrets: { token: "hunter2-hunter2" } });
  const callsOf = (ids) => ids.map((id) => ({ id, name: "fetch", args: {} }));
  const [id, text] = [fc.constantFrom("a", "b", "c"), fc.constantFrom("one", "two", "hunter2-hunter2")];
  const message = fc.oneof(
    text.map((content) => () => new HumanMessage(content)),
    fc.uniqueArray(id).map((ids) => () => new AIMessage({ content: "", tool_calls: callsOf(ids) })),
    fc.tuple(id, text).map(
      ([tool_call_id, content]) =>
        () =>
          new ToolMessage({ tool_call_id, content }),
    ),
  );
  const changes = {
    append: (history, _at, make) => history.push(make(), make()),
    insert: (history, at, make) => history.splice(at, 0, make()),
    remove: (history, at) => history.splice(at, 1),
    trim: (history, at) => history.splice(0, at),
    rewrite: (history, at, make) => Object.assign(history[at] ?? {}, { content: make().content }),
    recall: (history, at) =>
      history[at]?.type === "ai" && Object.assign(history[at], { tool_calls: callsOf(["d"]) }),
  };
  const shown = (messages) =>
    forModel(messages).map(({ type, content, tool_call_id, tool_calls }) => [
      type,
      content,
      tool_call_id,
      tool_calls,
    ]);
  const steps = fc.array(fc.tuple(fc.constantFrom("append", ...Object.keys(changes)), fc.nat(), message), {
    minLength: 8,
  });
  const agrees = (given) => {
    const history = [];
    for (const [change, at, make] of given) {
      changes[change](history, at % (history.length + 1), make);
      expect(shown(history)).toEqual(shown(history.map((each) => new each.constructor({ ...each }))));
    }
  };
  fc.assert(fc.property(steps, agrees), { seed: 5, numRuns: 200 });
});
