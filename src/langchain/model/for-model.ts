import { AIMessage, type BaseMessage, ToolMessage } from "@langchain/core/messages";
import { wrapperFor } from "../../content/untrusted/wrap.js";
import { isUntrustedOutput } from "../trust/provenance.js";
import { rawCalls, replaceCalls } from "./raw-calls.js";

type Content = ToolMessage["content"];

/** Each result is hashed once, however many turns follow it. `content` is null for a copy made here. */
const copies = new WeakMap<BaseMessage, { content: Content | null; copy: ToolMessage }>();

function wrapped({ content, text }: ToolMessage): Content {
  const [open, close] = wrapperFor(text);
  if (typeof content === "string") return open + content + close;
  return [{ type: "text", text: open }, ...content, { type: "text", text: close }];
}

function asData(message: BaseMessage): BaseMessage {
  if (!isUntrustedOutput(message)) return message;
  const known = copies.get(message);
  if (known && (known.content === message.content || known.content === null)) return known.copy;
  const copy = new ToolMessage({ ...message, content: wrapped(message) });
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
function answerEveryCall(messages: BaseMessage[]): BaseMessage[] {
  const complete: BaseMessage[] = [];
  let open: NonNullable<AIMessage["tool_calls"]> = [];
  const closeOpenCalls = (): void => {
    for (const { id = "", name } of open) {
      complete.push(new ToolMessage({ status: "error", name, tool_call_id: id, content: NO_REPLY }));
    }
  };
  for (const given of messages) {
    const message = given.type === "ai" ? withEveryCall(given as AIMessage) : given;
    if (message.type === "tool") {
      open = open.filter(({ id = "" }) => id !== ((message as ToolMessage).tool_call_id ?? ""));
    } else {
      closeOpenCalls();
      open = (message as AIMessage).tool_calls ?? [];
    }
    complete.push(message);
  }
  closeOpenCalls();
  return complete;
}

/** The model's copy of a history: untrusted output is marked as data, and every call has a reply. */
export function forModel(messages: readonly BaseMessage[]): BaseMessage[] {
  return answerEveryCall(messages.map(asData));
}
