import { type BaseMessage, ToolMessage } from "@langchain/core/messages";
import { wrapperFor } from "../../content/untrusted/wrap.js";
import { isUntrustedOutput } from "../trust/provenance.js";
import { answerEveryCall } from "./history.js";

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

/** The model's copy of a history: untrusted output is marked as data, and every call has a reply. */
export function forModel(messages: readonly BaseMessage[]): BaseMessage[] {
  return answerEveryCall(messages.map(asData));
}
