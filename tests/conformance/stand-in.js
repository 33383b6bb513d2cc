// Each provider's real client, pointed at a loopback server that speaks the provider's documented format.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { anthropic } from "./providers/anthropic.js";
import { bedrock } from "./providers/bedrock.js";
import { google, googleGenai } from "./providers/gemini.js";
import { ollama } from "./providers/ollama.js";
import { openaiChat } from "./providers/openai-chat.js";
import { openaiResponses } from "./providers/openai-responses.js";

const PROVIDERS = {
  "openai-chat": openaiChat,
  "openai-responses": openaiResponses,
  anthropic,
  google,
  "google-genai": googleGenai,
  bedrock,
  ollama,
};
export const CLIENTS = Object.keys(PROVIDERS);

const tokensIn = (value) => Math.ceil(JSON.stringify(value).length / 4);

/** Fills a scripted turn out. Each call gets its `text`, for the formats that send one, and its parsed `args`. */
function turnOf(scripted, number, body, limit = Infinity) {
  const turn = { text: "", native: [], ...(typeof scripted === "string" ? { text: scripted } : scripted) };
  const calls = (turn.calls ?? []).map(({ name, args = {}, id }, index) => ({
    id: id ?? `call_${number}_${index}`,
    name,
    args: typeof args === "string" ? {} : args,
    text: typeof args === "string" ? args : JSON.stringify(args),
  }));
  const { input = tokensIn(body), output = tokensIn([turn.thinking, turn.text, calls]) } = turn.usage ?? {};
  return {
    ...turn,
    number,
    calls,
    cut: turn.cut || output > limit,
    usage: { input, output: Math.min(output, limit) },
  };
}

/**
 * Starts the stand-in for `client`, one of `CLIENTS`, until the test ends. `fields` go to the model's constructor.
 *
 * `turns` is a list, played in order and followed by "Done.", or `(body, index) => turn`. A turn is its text, or:
 * - `text`, `thinking`, and `calls: [{ name, args, id }]`, where a string `args` is sent as it is
 * - `hosted`: the provider first runs its own tool of this name, such as "web_search" or "urlContext"
 * - `native`: more blocks, items or parts in the provider's own format, such as a `computer_call`
 * - `usage: { input, output }`. An output past the request's limit is reported as cut off there
 * - `cut: true` reports the reply as cut off. `drop: true` ends a stream with no last events
 * - `malformed: true`: Gemini gives up on a call that it could not parse
 * - `status` and `message`: an error
 *
 * Gives `{ model, requests, url }`. A request is `{ path, body, limit, fault, usage }`, and has a `fault` if the
 * real API would reject it. Such a request gets a 400, and takes no turn.
 */
export async function standIn(client, turns = [], fields = {}) {
  const provider = PROVIDERS[client];
  const requests = [];
  let played = 0;

  async function answer(request, response) {
    const body = await json(request);
    const seen = { path: request.url, body, limit: provider.limit(body), fault: provider.fault(body) };
    requests.push(seen);
    const send = (status, value) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
    if (seen.fault) return send(400, provider.error(seen.fault));
    const number = ++played;
    const scripted =
      (typeof turns === "function" ? await turns(body, number - 1) : turns[number - 1]) ?? "Done.";
    if (scripted.status) return send(scripted.status, provider.error(scripted.message ?? "Scripted failure"));
    const turn = turnOf(scripted, number, body, seen.limit ?? undefined);
    seen.usage = turn.usage;
    if (!provider.streams(seen)) return send(200, provider.reply(turn, body));
    const { type, frames } = provider.stream(turn, body);
    response
      .writeHead(200, { "content-type": type })
      .end(Buffer.concat(frames.map((frame) => Buffer.from(frame))));
  }

  const server = createServer((request, response) =>
    answer(request, response).catch((error) => response.writeHead(400).end(error.stack)),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  return { model: await provider.client(url, { maxRetries: 0, ...fields }), requests, url };
}
