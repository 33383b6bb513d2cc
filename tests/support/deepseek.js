// A loopback stand-in for DeepSeek's API, which refuses what the API's documentation says it refuses.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const CHARS_PER_TOKEN = 4;
const tokens = (text) => Math.ceil(text.length / CHARS_PER_TOKEN);
const thinks = (body) => body.thinking?.type !== "disabled";
const BALANCE = {
  is_available: true,
  balance_infos: [
    { currency: "CNY", total_balance: "110.00", granted_balance: "10.00", topped_up_balance: "100.00" },
  ],
};

function strictFault(schema, isRoot) {
  const banned = ["minLength", "maxLength", "minItems", "maxItems", "oneOf", "allOf"].find(
    (key) => key in schema,
  );
  if (banned) return `strict mode does not support ${banned}`;
  const { properties = {}, required = [], items, anyOf = [], $defs = {}, $def = {} } = schema;
  if (schema.format && !/^(email|hostname|ipv4|ipv6|uuid)$/.test(schema.format)) return "unsupported format";
  if (anyOf.some((branch) => branch.anyOf)) return "field anyOf: missing field type";
  if (schema.type === "object") {
    if (!isRoot && Object.keys(properties).length === 0) return "an object with no properties is not allowed";
    if (schema.additionalProperties !== false) return "additionalProperties must be false";
    if (Object.keys(properties).some((name) => !required.includes(name))) return "every property is required";
  }
  return [
    ...Object.values(properties),
    ...Object.values({ ...$defs, ...$def }),
    ...anyOf,
    ...(items ? [items] : []),
  ]
    .map((part) => strictFault(part))
    .find(Boolean);
}

function historyFault(body) {
  let open = [];
  for (const message of body.messages) {
    if (message.role === "tool") {
      if (!open.includes(message.tool_call_id)) return "a tool message answers no call";
      open.splice(open.indexOf(message.tool_call_id), 1);
      continue;
    }
    if (open.length > 0) break;
    open = (message.tool_calls ?? []).map(({ id }) => id);
    const needsReasoning = message.role === "assistant" && body.tools?.length && thinks(body);
    if (needsReasoning && typeof message.reasoning_content !== "string")
      return "reasoning_content must be passed back";
  }
  return open.length > 0 ? "each tool call must be followed by a tool message" : undefined;
}

function chatFault(body, beta) {
  const functions = (body.tools ?? []).map((tool) => tool.function);
  if ("user_id" in body && !/^[\w-]{1,512}$/.test(body.user_id)) return "invalid user_id";
  const pictured = body.messages.filter(({ content }) => content?.some?.(({ type }) => type === "image_url"));
  if (pictured.some(({ role }) => role !== "user" || body.model === "deepseek-v4-pro"))
    return "images are for a vision model, in user messages";
  if (functions.length > 128) return "at most 128 tools";
  if (functions.some(({ name }) => !/^[\w-]{1,64}$/.test(name))) return "invalid function name";
  if (thinks(body) && !["auto", "none"].includes(body.tool_choice ?? "auto"))
    return "thinking mode does not support this tool_choice";
  if (!["text", "json_object"].includes(body.response_format?.type ?? "text"))
    return "this response_format is unavailable";
  if (!["low", "high", "max"].includes(body.reasoning_effort ?? "high")) return "invalid reasoning_effort";
  if (functions.some(({ strict }) => strict)) {
    if (!beta || !functions.every(({ strict }) => strict))
      return "strict mode needs /beta, and every function strict";
    const fault = functions.map(({ parameters }) => strictFault(parameters, true)).find(Boolean);
    if (fault) return fault;
  }
  return historyFault(body);
}

/** A message as the prompt holds it. */
function rendered({ role, content, reasoning_content, tool_calls = [], tool_call_id }) {
  const text = Array.isArray(content) ? content.map((part) => part.text).join("") : content;
  const calls = tool_calls.map((call) => [call.id, call.function.name, call.function.arguments]);
  return JSON.stringify([role, reasoning_content ?? "", text ?? "", calls, tool_call_id]);
}

/** A hit is the longest stored unit that starts the prompt. Units end where an input or an output ended. */
function promptUsage(units, body, reply) {
  const hash = createHash("sha256").update(
    `${body.model} ${thinks(body)} ${body.reasoning_effort} ${body.user_id}`,
  );
  let [total, hit] = [0, 0];
  for (const part of [JSON.stringify(body.tools ?? []), ...body.messages.map(rendered)]) {
    total += tokens(part);
    if (units.has(hash.update(part).copy().digest("hex"))) hit = total;
  }
  units.add(hash.copy().digest("hex")).add(hash.update(rendered(reply)).digest("hex"));
  return [total, hit];
}

const usageOf = ([prompt, hit], output, reasoning = 0) => ({
  prompt_tokens: prompt,
  completion_tokens: output,
  total_tokens: prompt + output,
  prompt_cache_hit_tokens: hit,
  prompt_cache_miss_tokens: prompt - hit,
  prompt_tokens_details: { cached_tokens: hit },
  completion_tokens_details: { reasoning_tokens: reasoning },
});

/** What the model says in `turn`, cut off where `max_tokens` runs out. */
function play(turn, body, number) {
  const limit = (body.max_tokens ?? Infinity) * CHARS_PER_TOKEN;
  let wanted = 0;
  const say = (text) => {
    wanted += text.length;
    return text.slice(0, Math.max(0, limit - wanted + text.length));
  };
  const message = { role: "assistant" };
  if (body.messages && thinks(body)) message.reasoning_content = say(turn.reasoning ?? `Thought ${number}.`);
  message.content = say(turn.content ?? "");
  for (const [index, { name, args = {}, id = `call_${number}_${index}` }] of (turn.calls ?? []).entries()) {
    if (wanted > limit) break;
    const text = say(typeof args === "string" ? args : JSON.stringify(args));
    message.tool_calls = [
      ...(message.tool_calls ?? []),
      { id, type: "function", function: { name, arguments: text } },
    ];
  }
  const finish = wanted > limit ? "length" : (turn.finish ?? (message.tool_calls ? "tool_calls" : "stop"));
  return { message, finish, output: Math.ceil(Math.min(wanted, limit) / CHARS_PER_TOKEN) };
}

function deltasOf({ reasoning_content = "", content, tool_calls = [] }, size) {
  const pieces = (text) => text.match(new RegExp(`.{1,${size}}`, "gsu")) ?? [];
  return [
    { role: "assistant", content: "" },
    ...pieces(reasoning_content).map((piece) => ({ content: null, reasoning_content: piece })),
    ...pieces(content).map((piece) => ({ content: piece })),
    ...tool_calls.flatMap((call, index) => [
      { tool_calls: [{ ...call, index, function: { name: call.function.name, arguments: "" } }] },
      ...pieces(call.function.arguments).map((piece) => ({
        tool_calls: [{ index, function: { arguments: piece } }],
      })),
    ]),
  ];
}

function stream(response, head, deltas, finish_reason, usage, turn) {
  const send = (choice, rest) =>
    response.write(`data: ${JSON.stringify({ ...head, choices: [{ index: 0, ...choice }], ...rest })}\n\n`);
  response.writeHead(200, { "content-type": "text/event-stream" }).write(": keep-alive\n\n");
  for (const delta of deltas) send({ delta, finish_reason: null });
  if (turn.stall) return;
  if (turn.drop === "reset") return response.write("\n", () => response.destroy());
  if (turn.drop) return response.end();
  send({ delta: { content: "" }, finish_reason }, { usage });
  response.end("data: [DONE]\n\n");
}

/**
 * `turns` is a list, played in order and followed by "Done.", or `(body, index) => turn`, which may be async.
 * Chat and FIM requests take a turn each, unless they are refused. A turn is a string (its content) or:
 * - `{ content, reasoning, calls: [{ name, args, id }], finish, chunkSize }`, where a string `args` is sent raw
 * - `{ closed: "end" | "reset", afterMs }`: only keep-alives, as for a request that never leaves the queue
 * - `{ status, headers, message }`: an error
 * - `{ stall: "headers" }` never answers; `{ stall: true }` never finishes; `{ drop: true }` ends a stream early,
 *   and `{ drop: "reset" }` breaks its connection
 *
 * Gives `{ baseURL, apiKey, requests, close }`. A request is `{ path, headers, body, status, fault, usage }`.
 */
export async function deepseekStandIn(turns = [], { balance = BALANCE, apiKey = "stand-in-key" } = {}) {
  const requests = [];
  const units = new Set();
  let played = 0;

  async function answer(request, response) {
    const body = request.method === "POST" ? await json(request) : undefined;
    const seen = { path: request.url, headers: request.headers, body, status: 200 };
    requests.push(seen);
    const send = (value, headers) =>
      response
        .writeHead(seen.status, { "content-type": "application/json", ...headers })
        .end(JSON.stringify(value));
    const refuse = (status, message, headers) => {
      Object.assign(seen, { status, fault: message });
      send({ error: { message } }, headers);
    };
    if (request.headers.authorization !== `Bearer ${apiKey}`) return refuse(401, "Authentication Fails");
    if (seen.path === "/user/balance") return send(balance);
    const fim = seen.path === "/beta/completions";
    if (!fim && !/^(\/beta|\/v1)?\/chat\/completions$/.test(seen.path)) return refuse(404, "Not Found");
    const fault = fim
      ? body.max_tokens > 4096 && "max_tokens is at most 4096"
      : chatFault(body, seen.path.startsWith("/beta"));
    if (fault) return refuse(400, fault);
    if (body.max_tokens < 1) return refuse(400, "max_tokens is at least 1");

    const number = ++played;
    const scripted =
      (typeof turns === "function" ? await turns(body, number - 1) : turns[number - 1]) ?? "Done.";
    const turn = typeof scripted === "string" ? { content: scripted } : scripted;
    if (turn.status) return refuse(turn.status, turn.message ?? "Scripted failure", turn.headers);
    if (turn.stall === "headers") return;
    if (turn.closed) {
      response.writeHead(200).write(body.stream ? ": keep-alive\n\n" : "\n");
      return setTimeout(
        () => (turn.closed === "end" ? response.end() : response.destroy()),
        turn.afterMs ?? 20,
      );
    }
    const { message, finish, output } = play(turn, body, number);
    const prompt = fim ? [tokens(body.prompt + (body.suffix ?? "")), 0] : promptUsage(units, body, message);
    seen.usage = usageOf(prompt, output, tokens(message.reasoning_content ?? ""));
    const head = { id: `reply-${number}`, model: body.model };
    if (body.stream)
      return stream(response, head, deltasOf(message, turn.chunkSize ?? 5), finish, seen.usage, turn);
    if (turn.stall) return response.writeHead(200, { "content-type": "application/json" }).write("\n");
    const said = fim ? { text: message.content } : { message };
    send({ ...head, choices: [{ index: 0, ...said, finish_reason: finish }], usage: seen.usage });
  }

  const server = createServer((request, response) =>
    answer(request, response).catch((error) => response.writeHead(400).end(String(error))),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    baseURL: `http://127.0.0.1:${server.address().port}`,
    apiKey,
    requests,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
