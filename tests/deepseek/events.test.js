import { once } from "node:events";
import { createServer } from "node:http";
import { setImmediate as turn } from "node:timers/promises";
import { deepseekModel } from "callseal/deepseek";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";

const USAGE = { prompt_tokens: 3, completion_tokens: 4 };
const event = (delta, rest) => `data: ${JSON.stringify({ id: "r", choices: [{ delta, ...rest }] })}\n\n`;
const END = `data: ${JSON.stringify({ choices: [{ delta: {}, finish_reason: "stop" }], usage: USAGE })}\n\ndata: [DONE]\n\n`;

/** A model whose server calls `answer` with each response. */
async function modelOn(answer) {
  const server = createServer((_, response) => answer(response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return deepseekModel({
    baseURL: `http://127.0.0.1:${server.address().port}`,
    apiKey: "key",
    maxRetries: 0,
  });
}

const AWKWARD = [
  "a",
  " ",
  '"',
  "\\",
  "\n\n",
  "\r",
  "é",
  "好",
  "😀",
  "data: ",
  '"content":"',
  '"}}]}',
  "[DONE]",
];
const piece = fc.string({ unit: fc.constantFrom(...AWKWARD), maxLength: 3 });
const argument = (index, text) => ({ index, function: { arguments: text } });
/** Runs of deltas of one shape, as the API sends them. */
const SHAPES = [
  (content) => ({ content }),
  (content) => ({ content, reasoning_content: null }),
  (reasoning_content) => ({ content: "", reasoning_content }),
  (reasoning_content) => ({ reasoning_content }),
  (reasoning_content) => ({ reasoning_content, content: "same" }),
  (content) => ({ reasoning_content: "same", content }),
  (text) => ({ tool_calls: [argument(0, text)] }),
  (text) => ({ tool_calls: [argument(1, text)] }),
  (text) => ({ tool_calls: [argument(0, text), argument(1, "same")] }),
];
const runs = fc.array(fc.tuple(fc.constantFrom(...SHAPES), fc.array(piece, { maxLength: 5 })), {
  maxLength: 8,
});

test("a reply comes out whole, however its events are shaped, ended and cut", async () => {
  let parts;
  const model = await modelOn(async (response) => {
    for (const part of parts) await turn(response.write(part));
    response.end();
  });
  const opening = {
    content: "Yes",
    tool_calls: [0, 1].map((index) => ({ index, id: `${index}`, function: { name: "write" } })),
  };
  const cutsAt = fc.array(fc.nat(), { maxLength: 4 });
  const lineEnd = fc.constantFrom("\n", "\n", "\r\n", "\r");
  const property = fc.asyncProperty(runs, cutsAt, lineEnd, async (shaped, cuts, ending) => {
    const deltas = [opening, ...shaped.flatMap(([shape, pieces]) => pieces.map(shape))];
    const text = `: keep-alive\n\n${deltas.map((delta) => event(delta)).join("")}${END}`;
    const bytes = Buffer.from(text.replaceAll("\n", ending));
    const places = [0, ...cuts.map((cut) => cut % bytes.length).sort((a, b) => a - b)];
    parts = places.map((place, at) => bytes.subarray(place, places[at + 1]));

    const all = (part) => deltas.map(part).join("");
    const argumentsOf = (index) =>
      all(({ tool_calls }) => tool_calls?.find((call) => call.index === index)?.function.arguments);
    const { content, additional_kwargs, usage_metadata } = await model.invoke("Go.");
    expect(content).toBe(all((delta) => delta.content));
    expect(additional_kwargs.reasoning_content ?? "").toBe(all((delta) => delta.reasoning_content));
    expect(additional_kwargs.tool_calls.map((call) => call.function.arguments)).toEqual(
      [0, 1].map(argumentsOf),
    );
    expect(usage_metadata.total_tokens).toBe(7);
  });
  await fc.assert(property, { seed: 1, numRuns: 150 });
});

test("a stream shows each piece by itself", async () => {
  const model = await modelOn((response) => response.end(event({ content: "a" }).repeat(3) + END));
  const texts = [];
  for await (const { text } of await model.stream("Go.")) texts.push(text);
  expect(texts).toEqual(["a", "a", "a", ""]);
});

test("a reader that leaves early closes the connection", async () => {
  let closed;
  const model = await modelOn((response) => {
    closed = once(response, "close");
    response.write(event({ content: "a" }).repeat(9));
  });
  for await (const _ of await model.stream("Go.")) break;
  await expect(closed).resolves.toEqual([]);
});

test.each([
  ['data: {"error":{"message":"Out of luck"}}\n\n', "could not be read: Out of luck"],
  ["data: {}\n\n", "has no choices"],
  [event({ content: "b" }).replace('b"', "b"), "could not be read"],
  [event({ content: "b" }).replace('b"', 'b\\"'), "could not be read"],
])("%j in a stream is a coded error", async (broken, message) => {
  const model = await modelOn((response) => response.end(event({ content: "a" }) + broken + END));
  await expect(model.invoke("Go.")).rejects.toMatchObject({
    code: "service_unavailable",
    message: expect.stringContaining(message),
  });
});
