// OpenAI's Chat Completions API.
import { firstFault, firstOf, isName, PAGE, pieces, serverSentEvents } from "./wire.js";

function historyFault(messages) {
  let open = [];
  for (const { role, content, tool_calls, tool_call_id } of messages) {
    if (role === "tool") {
      if (!open.includes(tool_call_id)) return "a tool message answers no call";
      if (Array.isArray(content) && content.some(({ type }) => type !== "text"))
        return "a tool message holds only text";
      open.splice(open.indexOf(tool_call_id), 1);
      continue;
    }
    if (open.length > 0) break;
    if (tool_calls?.some((call) => call.function && !isName(call.function.name))) return "invalid call name";
    open = (tool_calls ?? []).map(({ id }) => id);
  }
  return open.length > 0 ? "each tool call must be followed by a tool message" : undefined;
}

const toolFault = (tool) =>
  firstFault(
    [!["function", "custom"].includes(tool.type), "a tool is a function or a custom tool"],
    [!isName(tool[tool.type]?.name), "invalid tool name"],
  );

const finishOf = ({ cut, calls }) => (cut ? "length" : calls.length > 0 ? "tool_calls" : "stop");
const headOf = ({ number }, { model }) => ({ id: `chatcmpl-${number}`, created: 1, model });
const usageOf = ({ usage: { input, output } }) => ({
  prompt_tokens: input,
  completion_tokens: output,
  total_tokens: input + output,
});
const callOf = ({ id, name }, text) => ({ id, type: "function", function: { name, arguments: text } });

export const openaiChat = {
  async client(url, fields) {
    const { ChatOpenAI } = await import("@langchain/openai");
    return new ChatOpenAI({
      model: "gpt-4.1",
      apiKey: "stand-in",
      configuration: { baseURL: url },
      ...fields,
    });
  },
  streams: ({ body }) => body.stream,
  limit: (body) => body.max_completion_tokens ?? body.max_tokens,
  error: (message) => ({ error: { message, type: "invalid_request_error" } }),
  fault: (body) =>
    firstFault(
      [body.tools?.length > 128, "at most 128 tools"],
      [openaiChat.limit(body) < 1, "the token limit is at least 1"],
    ) ??
    firstOf(body.tools, toolFault) ??
    historyFault(body.messages),

  reply(turn, body) {
    const message = {
      role: "assistant",
      content: turn.text || null,
      refusal: null,
      annotations: turn.hosted
        ? [{ type: "url_citation", url_citation: { ...PAGE, start_index: 0, end_index: 1 } }]
        : [],
      ...(turn.calls.length > 0 && { tool_calls: turn.calls.map((call) => callOf(call, call.text)) }),
    };
    const choices = [{ index: 0, message, finish_reason: finishOf(turn) }];
    return { ...headOf(turn, body), object: "chat.completion", choices, usage: usageOf(turn) };
  },

  stream(turn, body) {
    const head = { ...headOf(turn, body), object: "chat.completion.chunk" };
    const chunk = (delta, finish_reason = null) => ({
      ...head,
      choices: [{ index: 0, delta, finish_reason }],
    });
    const deltas = [
      { role: "assistant", content: "" },
      ...pieces(turn.text).map((content) => ({ content })),
      ...turn.calls.flatMap((call, index) => [
        { tool_calls: [{ index, ...callOf(call, "") }] },
        ...pieces(call.text).map((text) => ({ tool_calls: [{ index, function: { arguments: text } }] })),
      ]),
    ];
    const end = [
      chunk({}, finishOf(turn)),
      ...(body.stream_options?.include_usage ? [{ ...head, choices: [], usage: usageOf(turn) }] : []),
    ];
    const chunks = deltas.map((delta) => chunk(delta));
    return turn.drop
      ? serverSentEvents(chunks)
      : serverSentEvents([...chunks, ...end], { last: ["data: [DONE]\n\n"] });
  },
};
