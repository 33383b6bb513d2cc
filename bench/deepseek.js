// deepseekModel beside @langchain/deepseek, on a loopback stand-in that answers at once from another process.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { deepseekStandIn } from "../tests/support/deepseek.js";
import { againstPeer } from "./support/apart.js";
import { notes, times } from "./support/inputs.js";
import { printTable } from "./support/measure.js";

const SIZES = {
  plain: [1, 10].map((size) => ({ size, rounds: 51, warmUp: 50 })),
  streamed: [
    { size: 1, rounds: 11, warmUp: 8 },
    { size: 10, rounds: 3, warmUp: 0 },
  ],
};
const TOOLS = times(8, (n) => ({
  type: "function",
  function: {
    name: `write${n}`,
    description: notes(200, n),
    parameters: { type: "object", properties: { content: { type: "string" } }, required: ["content"] },
  },
}));

const write = (content, id) => ({ id, name: "write0", args: { content } });
/** Each gives the earlier `steps` of the history, and the model's `reply`. */
const WORK = {
  "2 kB answer": (size) => ({ reply: { content: notes(2000 * size) } }),
  "2 kB thought": (size) => ({ reply: { reasoning: notes(2000 * size), content: "Yes." } }),
  "2 kB call": (size) => ({ reply: { calls: [write(notes(2000 * size))] } }),
  "20-step history": (size) => ({ steps: 20 * size, reply: { content: "Done." } }),
};

async function modelFor({ sealed, baseURL, apiKey }, thinking) {
  const shared = { model: "deepseek-flash", apiKey };
  if (sealed)
    return (await import("../dist/deepseek/index.js")).deepseekModel({ ...shared, baseURL, thinking });
  const { ChatDeepSeek } = await import("@langchain/deepseek");
  const modelKwargs = { thinking: { type: thinking ? "enabled" : "disabled" } };
  return new ChatDeepSeek({ ...shared, configuration: { baseURL }, modelKwargs });
}

const MODES = {
  plain: (model, messages) => model.invoke(messages),
  async streamed(model, messages) {
    const chunks = [];
    for await (const chunk of await model.stream(messages)) chunks.push(chunk);
    return chunks;
  },
};

/** Joined by hand, because LangChain's `concat` would cost more than either model. */
function whatWasSaid(reply) {
  const join = (part) => [reply].flat().map(part).join("");
  return [
    join(({ text }) => text),
    join(({ additional_kwargs }) => additional_kwargs.reasoning_content),
    join(
      ({ tool_call_chunks: [piece] = [], tool_calls: [call] }) => piece?.args ?? JSON.stringify(call?.args),
    ),
  ];
}

const compare = await againstPeer(import.meta.url, async ({ work, mode, ...settings }, size) => {
  const { AIMessage, HumanMessage, ToolMessage } = await import("@langchain/core/messages");
  const { steps = 0, reply } = WORK[work](size);
  const { content = "", reasoning = "", calls: [call] = [] } = reply;
  // The peer does not send thoughts back, which the API asks of a tool loop. So only one piece of work thinks.
  const model = (await modelFor(settings, reasoning !== "")).bindTools(TOOLS);
  const history = times(steps, (n) => [
    new AIMessage({ content: "", tool_calls: [write(notes(200, n), `call_${n}`)] }),
    new ToolMessage({ content: notes(2000, n), tool_call_id: `call_${n}` }),
  ]);
  const messages = [new HumanMessage(JSON.stringify([work, size])), ...history.flat()];
  const expected = [content, reasoning, JSON.stringify(call?.args) ?? ""];
  return async () => assert.deepEqual(whatWasSaid(await MODES[mode](model, messages)), expected);
});

/**
 * Answers a request that it has met before with the same bytes, in one write. Otherwise most of the time would be the
 * stand-in's, which takes several milliseconds to compose 4,000 events. Each event is still an HTTP chunk of its own.
 */
async function replaying({ baseURL, apiKey }) {
  const replies = new Map();
  async function record(path, body) {
    const headers = { authorization: `Bearer ${apiKey}` };
    const reply = await fetch(baseURL + path, { method: "POST", headers, body });
    const events = (await reply.text()).split(/(?<=\n\n)/);
    const chunks = [...events, ""].map((event) => `${Buffer.byteLength(event).toString(16)}\r\n${event}\r\n`);
    return { type: reply.headers.get("content-type"), bytes: Buffer.from(chunks.join("")) };
  }
  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    const key = `${body.length} ${body.subarray(0, 1000)} ${body.subarray(-1000)}`;
    if (!replies.has(key)) replies.set(key, await record(request.url, body));
    const { type, bytes } = replies.get(key);
    response.writeHead(200, { "content-type": type, "transfer-encoding": "chunked" });
    response.chunkedEncoding = false;
    response.end(bytes);
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return { baseURL: `http://127.0.0.1:${server.address().port}`, apiKey };
}

const standIn = await deepseekStandIn(({ messages }) => {
  const [work, size] = JSON.parse(messages[0].content);
  return WORK[work](size).reply;
});
const api = await replaying(standIn);
const rows = [];
for (const work of Object.keys(WORK))
  for (const mode of Object.keys(MODES)) rows.push(...(await compare({ work, mode }, SIZES[mode], api)));
standIn.close();
printTable("One request beside @langchain/deepseek. Streams come in pieces of five characters", rows);
