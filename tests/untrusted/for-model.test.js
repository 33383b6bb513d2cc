import { ToolMessage } from "@langchain/core/messages";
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
