// Anthropic's Messages API.
import {
  firstFault,
  firstOf,
  isBase64,
  isName,
  joinRoles,
  PAGE,
  pieces,
  repeats,
  sameMembers,
  serverSentEvents,
  signatureOf,
} from "./wire.js";

const RESULT_BLOCKS = ["text", "image", "document", "search_result", "tool_reference"];
const DOCUMENT = { type: "document", source: { type: "text", media_type: "text/plain", data: "A page." } };

/** For each tool that Anthropic runs itself: the input of its call, and the content of its result. */
const HOSTED = {
  web_search: [{ query: "invoice" }, [{ type: "web_search_result", ...PAGE, encrypted_content: "AAAA" }]],
  web_fetch: [{ url: PAGE.url }, { type: "web_fetch_result", url: PAGE.url, content: DOCUMENT }],
  code_execution: [
    { code: "print(1)" },
    { type: "code_execution_result", stdout: "1", stderr: "", return_code: 0, content: [] },
  ],
  mcp: [{ id: 1 }, [{ type: "text", text: "A page." }]],
};

function hostedBlocks(name, number) {
  const [input, content] = HOSTED[name];
  const id = `${name === "mcp" ? "mcptoolu" : "srvtoolu"}_${number}`;
  const use =
    name === "mcp"
      ? { type: "mcp_tool_use", name: "read", server_name: "pages" }
      : { type: "server_tool_use", name };
  return [
    { ...use, id, input },
    { type: `${name}_tool_result`, tool_use_id: id, content },
  ];
}

const blocksIn = ({ content = [] }) =>
  typeof content === "string" ? [{ type: "text", text: content }] : content;
const ofType = (message, type) => message?.parts.filter((block) => block.type === type) ?? [];

function blockFault(block) {
  const { type, source } = block;
  const inner = type === "tool_result" && Array.isArray(block.content) ? block.content : [];
  return (
    firstFault(
      [type === "text" && !block.text, "text content blocks must be non-empty"],
      [type === "thinking" && block.signature !== signatureOf(block.thinking), "invalid thinking signature"],
      [type === "tool_use" && !isName(block.id, 256), "invalid tool_use id"],
      [type === "tool_use" && Object(block.input) !== block.input, "tool_use.input must be an object"],
      [/^(invalid_)?tool_call/.test(type), `unknown block type ${type}`],
      [source?.type === "base64" && !isBase64(source.data), "invalid base64 data"],
      [inner.some((part) => !RESULT_BLOCKS.includes(part.type)), "a tool_result cannot hold this block"],
    ) ?? firstOf(inner, blockFault)
  );
}

function historyFault(given) {
  const messages = joinRoles(given, blocksIn);
  const uses = (message) => ofType(message, "tool_use").map(({ id }) => id);
  if (repeats(messages.flatMap(uses))) return "tool_use ids must be unique";
  return firstOf([...messages, undefined], (message, index) => {
    const results = ofType(message, "tool_result");
    const answered = results.map(({ tool_use_id }) => tool_use_id);
    return (
      firstFault(
        [!sameMembers(uses(messages[index - 1]), answered), "each tool_use needs its tool_result next"],
        [results.some((result, place) => message.parts[place] !== result), "tool_result blocks come first"],
      ) ?? firstOf(message?.parts, blockFault)
    );
  });
}

const blocksOf = ({ number, thinking, hosted, native, text, calls }) =>
  [
    thinking && { type: "thinking", thinking, signature: signatureOf(thinking) },
    ...(hosted ? hostedBlocks(hosted, number) : []),
    text && { type: "text", text },
    ...native,
    ...calls.map(({ id, name, args }) => ({ type: "tool_use", id, name, input: args })),
  ].filter(Boolean);

/** A block as it starts, and its deltas. A call with no arguments streams one empty piece. */
function streamed(block, { calls }) {
  if (block.type === "text")
    return [{ ...block, text: "" }, pieces(block.text).map((text) => ({ type: "text_delta", text }))];
  if (block.type === "thinking") {
    const deltas = pieces(block.thinking).map((thinking) => ({ type: "thinking_delta", thinking }));
    const signed = { type: "signature_delta", signature: block.signature };
    return [{ ...block, thinking: "", signature: "" }, [...deltas, signed]];
  }
  if (!block.input) return [block, []];
  const text = calls.find(({ id }) => id === block.id)?.text ?? JSON.stringify(block.input);
  const parts = ["", ...pieces(text === "{}" ? "" : text)];
  return [{ ...block, input: {} }, parts.map((partial_json) => ({ type: "input_json_delta", partial_json }))];
}

export const anthropic = {
  async client(url, fields) {
    const { ChatAnthropic } = await import("@langchain/anthropic");
    return new ChatAnthropic({
      model: "claude-sonnet-4-5",
      apiKey: "stand-in",
      anthropicApiUrl: url,
      ...fields,
    });
  },
  streams: ({ body }) => body.stream,
  limit: (body) => body.max_tokens,
  error: (message) => ({ type: "error", error: { type: "invalid_request_error", message } }),
  fault({ max_tokens, thinking, tools = [], tool_choice, messages }) {
    const names = tools.filter(({ type }) => type !== "mcp_toolset").map(({ name }) => name);
    const thinks = thinking?.type === "enabled";
    return (
      firstFault(
        [!(max_tokens >= 1), "max_tokens is at least 1"],
        [thinks && thinking.budget_tokens < 1024, "thinking.budget_tokens is at least 1024"],
        [
          thinks && max_tokens <= thinking.budget_tokens,
          "max_tokens must be greater than thinking.budget_tokens",
        ],
        [thinks && ["any", "tool"].includes(tool_choice?.type), "thinking cannot go with a forced tool"],
        [names.some((name) => !isName(name, 128)), "invalid tool name"],
        [repeats(names), "tool names must be unique"],
      ) ?? historyFault(messages)
    );
  },

  reply(turn, { model }) {
    const content = blocksOf(turn);
    const calls = content.some(({ type }) => type === "tool_use");
    return {
      id: `msg_${turn.number}`,
      type: "message",
      role: "assistant",
      model,
      content,
      stop_reason: turn.cut ? "max_tokens" : calls ? "tool_use" : "end_turn",
      stop_sequence: null,
      usage: { input_tokens: turn.usage.input, output_tokens: turn.usage.output },
    };
  },

  stream(turn, body) {
    const { content, stop_reason, usage, ...head } = anthropic.reply(turn, body);
    const message = { ...head, content: [], stop_reason: null, usage: { ...usage, output_tokens: 0 } };
    const events = [
      { type: "message_start", message },
      ...content.flatMap((block, index) => {
        const [content_block, deltas] = streamed(block, turn);
        return [
          { type: "content_block_start", index, content_block },
          ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
          { type: "content_block_stop", index },
        ];
      }),
      {
        type: "message_delta",
        delta: { stop_reason, stop_sequence: null },
        usage: { output_tokens: usage.output_tokens },
      },
      { type: "message_stop" },
    ];
    return serverSentEvents(turn.drop ? events.slice(0, -3) : events, { named: true });
  },
};
