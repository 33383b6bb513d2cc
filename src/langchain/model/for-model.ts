import { AIMessage, type BaseMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import { wrapperFor } from "../../content/untrusted/wrap.js";
import { byTurn } from "../history.js";
import { isScreenshot, mapReplyText } from "../tool/blocks.js";
import { isUntrustedOutput, outsideOf } from "../trust/provenance.js";
import { rawCalls, replaceCalls } from "./raw-calls.js";
import { inFormOfCall } from "./reply-forms.js";

type Content = ToolMessage["content"];

/** Each result is hashed once, however many turns follow it. `content` is null for a copy made here. */
const copies = new WeakMap<BaseMessage, { content: Content | null; copy: BaseMessage }>();

/** OpenAI's client sends a list as it is only if it holds nothing but these, and otherwise as JSON text. */
const OPENAI_PARTS = ["input_text", "input_image", "input_file"];

function wrapped(message: ToolMessage): Content {
  const { content } = message;
  if (isScreenshot(message)) return content;
  let all = "";
  mapReplyText(message, (text) => {
    all += text;
    return text;
  });
  const [open, close] = wrapperFor(all);
  if (typeof content === "string") return open + content + close;
  const around = <Block>(blocks: Block[], type = "text") => [
    { type, text: open },
    ...blocks,
    { type, text: close },
  ];
  // Anthropic refuses text beside a tool reference or a search result. The first is only a name.
  if (content.some(({ type }) => type === "tool_reference")) return content;
  if (content.length === 0) return around(content);
  if (content.every((block) => block.type === "search_result" && Array.isArray(block.content)))
    return content.map((result) => ({ ...result, content: around(result.content as unknown[]) }));
  return around(content, content.every(({ type }) => OPENAI_PARTS.includes(type)) ? "input_text" : "text");
}

function asData(message: BaseMessage): BaseMessage {
  const isOutsiders = message.type === "human" && outsideOf(message) !== undefined;
  if (!isOutsiders && !isUntrustedOutput(message)) return message;
  const known = copies.get(message);
  if (known && (known.content === message.content || known.content === null)) return known.copy;
  const fields = { ...(message as ToolMessage), content: wrapped(message as ToolMessage) };
  const copy = isOutsiders
    ? new HumanMessage({ id: message.id, content: fields.content })
    : new ToolMessage(fields);
  copies.set(message, { content: message.content, copy }).set(copy, { content: null, copy });
  return copy;
}

const NO_REPLY = "[no_result] The conversation moved on before this call returned a result.";

/** A call that LangChain could not parse may still go to the provider as raw text, where it needs a reply too. */
function withEveryCall(message: AIMessage): AIMessage {
  if (!message.invalid_tool_calls?.some(({ id }) => id)) return message;
  const copy = new AIMessage({ ...message, content: structuredClone(message.content) });
  replaceCalls(copy, rawCalls(message));
  return copy;
}

/**
 * A new user message during a pause leaves a call with no reply, and providers refuse such a history.
 * This fills the gaps in the model's copy only.
 */
function answerEveryCall(turn: BaseMessage[]): BaseMessage[] {
  const [first] = turn as [BaseMessage];
  const opening = first.type === "ai" ? withEveryCall(first as AIMessage) : first;
  const asking = opening.type === "tool" ? undefined : (opening as AIMessage);
  const replies = (asking ? turn.slice(1) : turn) as ToolMessage[];
  const answered = new Set(replies.map(({ tool_call_id }) => tool_call_id ?? ""));
  for (const { id = "", name } of asking?.tool_calls ?? []) {
    if (!answered.has(id))
      replies.push(new ToolMessage({ status: "error", name, tool_call_id: id, content: NO_REPLY }));
  }
  const complete: BaseMessage[] = asking ? [asking] : [];
  const notes: BaseMessage[] = [];
  for (const given of replies) {
    const { reply, note } = inFormOfCall(given, asking);
    complete.push(reply);
    if (note) notes.push(note);
  }
  return complete.concat(notes);
}

/** The model's copy of a history: untrusted output is marked as data, and every call has a reply in the form that it needs. */
export const forModel: (messages: readonly BaseMessage[]) => BaseMessage[] = byTurn((turn) =>
  answerEveryCall(turn.map(asData)),
);
