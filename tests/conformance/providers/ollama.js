// Ollama's /api/chat. It checks the shape of a request, and not whether each call has a reply.
import { firstFault, firstOf, isBase64, pieces } from "./wire.js";

const messageFault = ({ content = "", images = [], tool_calls = [] }) =>
  firstFault(
    [typeof content !== "string", "content must be a string"],
    [!images.every(isBase64), "illegal base64 data"],
    [tool_calls.some((call) => typeof call.function.arguments !== "object"), "arguments must be an object"],
  );

const callOf = ({ id, name, args }, index) => ({ id, function: { index, name, arguments: args } });
const lineOf = ({ model }, message, end) => ({
  model,
  created_at: "2026-01-01T00:00:00Z",
  message: { role: "assistant", content: "", ...message },
  done: Boolean(end),
  ...end,
});
const endOf = ({ cut, usage }) => ({
  done_reason: cut ? "length" : "stop",
  prompt_eval_count: usage.input,
  eval_count: usage.output,
});

export const ollama = {
  async client(baseUrl, fields) {
    const { ChatOllama } = await import("@langchain/ollama");
    return new ChatOllama({ model: "qwen3", baseUrl, ...fields });
  },
  streams: ({ body }) => body.stream !== false,
  limit: ({ options }) => (options?.num_predict > 0 ? options.num_predict : undefined),
  error: (error) => ({ error }),
  fault: (body) => firstOf(body.messages, messageFault),
  reply: (turn, body) =>
    lineOf(
      body,
      { content: turn.text, thinking: turn.thinking, tool_calls: turn.calls.map(callOf) },
      endOf(turn),
    ),
  stream(turn, body) {
    const lines = [
      ...pieces(turn.thinking).map((thinking) => lineOf(body, { thinking })),
      ...pieces(turn.text).map((content) => lineOf(body, { content })),
      ...(turn.calls.length > 0 ? [lineOf(body, { tool_calls: turn.calls.map(callOf) })] : []),
      ...(turn.drop ? [] : [lineOf(body, {}, endOf(turn))]),
    ];
    return { type: "application/x-ndjson", frames: lines.map((line) => `${JSON.stringify(line)}\n`) };
  },
};
