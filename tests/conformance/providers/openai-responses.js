// OpenAI's Responses API.
import {
  firstFault,
  firstOf,
  isMediaUrl,
  isName,
  PAGE,
  pieces,
  serverSentEvents,
  signatureOf,
} from "./wire.js";

const CALLS = /^(function|custom_tool|computer|shell|local_shell|apply_patch)_call$/;
const OUTPUT_PARTS = ["input_text", "input_image", "input_file"];

/** The items of the tools that OpenAI runs itself. */
const HOSTED = {
  web_search: { type: "web_search_call", action: { type: "search", query: "invoice" } },
  file_search: { type: "file_search_call", queries: ["invoice"], results: null },
  code_interpreter: { type: "code_interpreter_call", code: "print(1)", container_id: "cntr_1", outputs: [] },
  image_generation: { type: "image_generation_call", result: "AAAA", output_format: "png" },
  mcp: { type: "mcp_call", server_label: "pages", name: "read", arguments: '{"id":1}', output: "A page." },
};

const partFault = ({ type, image_url, file_id }) =>
  firstFault(
    [!OUTPUT_PARTS.includes(type), `an output cannot hold a part of type ${type}`],
    [type === "input_image" && !file_id && !isMediaUrl(image_url), "image_url is not a URL"],
  );

function outputFault({ type, output }) {
  if (type === "computer_call_output")
    return firstFault([!output?.file_id && !isMediaUrl(output?.image_url), "a screenshot is not a URL"]);
  return type === "function_call_output" && Array.isArray(output) ? firstOf(output, partFault) : undefined;
}

function historyFault({ input, previous_response_id }) {
  const items = Array.isArray(input) ? input : [];
  const open = new Map();
  for (const item of items) {
    const { type = "", call_id } = item;
    if (type === "function_call" && !isName(item.name)) return "invalid call name";
    if (CALLS.test(type)) open.set(call_id, type);
    if (!type.endsWith("_call_output")) continue;
    if (`${open.get(call_id)}_output` !== type && !previous_response_id) return `no call found for ${type}`;
    open.delete(call_id);
  }
  return open.size > 0 ? "no tool output found for a call" : firstOf(items, outputFault);
}

function itemsOf({ number, thinking, hosted, native, text, calls, cut }) {
  const status = cut ? "incomplete" : "completed";
  const summary = [{ type: "summary_text", text: thinking }];
  const content = [{ type: "output_text", text, annotations: [] }];
  if (hosted === "web_search")
    content[0].annotations.push({ type: "url_citation", ...PAGE, start_index: 0, end_index: 1 });
  return [
    thinking && { type: "reasoning", id: `rs_${number}`, summary, encrypted_content: signatureOf(thinking) },
    hosted && { id: `hosted_${number}`, status: "completed", ...HOSTED[hosted] },
    text && { type: "message", id: `msg_${number}`, role: "assistant", status, content },
    ...native,
    ...calls.map(({ id, name, text }) => ({
      type: "function_call",
      id: `fc_${id}`,
      call_id: id,
      name,
      arguments: text,
      status,
    })),
  ].filter(Boolean);
}

function eventsOf(item, output_index) {
  const event = (type, rest) => ({ type: `response.${type}`, item_id: item.id, output_index, ...rest });
  const deltas = (type, text, at) => pieces(text).map((delta) => event(`${type}.delta`, { ...at, delta }));
  const around = (empty, ...events) => [
    { type: "response.output_item.added", output_index, item: { ...item, ...empty } },
    ...events,
    { type: "response.output_item.done", output_index, item },
  ];
  if (item.type === "function_call") {
    return around(
      { arguments: "", status: "in_progress" },
      ...deltas("function_call_arguments", item.arguments),
      event("function_call_arguments.done", { name: item.name, arguments: item.arguments }),
    );
  }
  if (item.type === "reasoning") {
    const [at, part] = [{ summary_index: 0 }, item.summary[0]];
    return around(
      { summary: [] },
      event("reasoning_summary_part.added", { ...at, part: { ...part, text: "" } }),
      ...deltas("reasoning_summary_text", part.text, at),
      event("reasoning_summary_text.done", { ...at, text: part.text }),
      event("reasoning_summary_part.done", { ...at, part }),
    );
  }
  if (item.type === "message") {
    const [at, part] = [{ content_index: 0 }, item.content[0]];
    return around(
      { content: [], status: "in_progress" },
      event("content_part.added", { ...at, part: { ...part, text: "", annotations: [] } }),
      ...deltas("output_text", part.text, at),
      ...part.annotations.map((annotation, annotation_index) =>
        event("output_text.annotation.added", { ...at, annotation, annotation_index }),
      ),
      event("output_text.done", { ...at, text: part.text }),
      event("content_part.done", { ...at, part }),
    );
  }
  const progress = item.id?.startsWith("hosted_") ? ["in_progress", "completed"] : [];
  return around({ status: "in_progress" }, ...progress.map((stage) => event(`${item.type}.${stage}`)));
}

export const openaiResponses = {
  async client(url, fields) {
    const { ChatOpenAI } = await import("@langchain/openai");
    const configuration = { baseURL: url };
    return new ChatOpenAI({
      model: "gpt-5",
      apiKey: "stand-in",
      useResponsesApi: true,
      configuration,
      ...fields,
    });
  },
  streams: ({ body }) => body.stream,
  limit: (body) => body.max_output_tokens,
  error: (message) => ({ error: { message, type: "invalid_request_error" } }),
  fault: (body) =>
    firstFault(
      [body.max_output_tokens < 16, "max_output_tokens is at least 16"],
      [body.tools?.some(({ type, name }) => type === "function" && !isName(name)), "invalid tool name"],
    ) ?? historyFault(body),

  reply: (turn, body) => ({
    id: `resp_${turn.number}`,
    object: "response",
    created_at: 1,
    model: body.model,
    status: turn.cut ? "incomplete" : "completed",
    error: null,
    incomplete_details: turn.cut ? { reason: "max_output_tokens" } : null,
    output: itemsOf(turn),
    text: body.text ?? { format: { type: "text" } },
    tools: body.tools ?? [],
    usage: {
      input_tokens: turn.usage.input,
      input_tokens_details: { cached_tokens: 0 },
      output_tokens: turn.usage.output,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: turn.usage.input + turn.usage.output,
    },
  }),

  stream(turn, body) {
    const response = openaiResponses.reply(turn, body);
    const begun = { ...response, status: "in_progress", incomplete_details: null, output: [], usage: null };
    const events = [
      { type: "response.created", response: begun },
      ...response.output.flatMap(eventsOf),
      { type: `response.${response.status}`, response },
    ].map((event, sequence_number) => ({ ...event, sequence_number }));
    return serverSentEvents(turn.drop ? events.slice(0, -3) : events, { named: true });
  },
};
