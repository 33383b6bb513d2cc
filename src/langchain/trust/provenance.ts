// Who wrote each message of a history: the user, a trusted tool, the gate, or someone unknown.
import {
  type AIMessage,
  type BaseMessage,
  coerceMessageLikeToMessage,
  HumanMessage,
  ToolMessage,
} from "@langchain/core/messages";
import { type Command, isCommand } from "@langchain/langgraph";
import { isPlainObject } from "../../gate/check/arguments.js";
import { copyCommand } from "../tool/output.js";

/** The refusals that quote the tool. */
const QUOTING_CODES: readonly unknown[] = ["tool_error", "timeout", "outcome_unknown"];
const PROVIDER_RESULT =
  /tool_result|tool_call_result|^server_tool|_search_call|^mcp_call|^codeExecutionResult/;

/** All that toolCallLimitMiddleware says of a call that it blocked. */
const CALL_LIMIT_REPLY =
  /^Tool call limit exceeded\. Do not (make additional tool calls|call '[\w-]{1,64}' again)\.$/;

type WasTrusted = (reply: ToolMessage) => boolean;

interface Label {
  code?: string;
  trusted?: boolean;
  /** It holds only what the model wrote, so it neither marks a thread nor vouches for a value. */
  echo?: boolean;
}

export const labelOf = (message: BaseMessage): Label | undefined =>
  (message as ToolMessage).metadata?.callseal as Label;

export function isTrustedOutput(message: BaseMessage): boolean {
  return message.type === "tool" && labelOf(message)?.trusted === true;
}

export function isUntrustedOutput(message: BaseMessage): message is ToolMessage {
  if (message.type !== "tool") return false;
  const { code, trusted, echo } = labelOf(message) ?? {};
  return !trusted && !echo && (code === undefined || QUOTING_CODES.includes(code));
}

/** What wrote a message in the user's place. LangChain names it in `lc_source`. */
export function ghostwriterOf({ type, additional_kwargs }: BaseMessage): string | undefined {
  const source = type === "human" ? additional_kwargs?.lc_source : undefined;
  if (source === undefined) return undefined;
  return source === "summarization" ? "a summary" : "a message that a tool or middleware added";
}

function holdsProviderResult({ content, additional_kwargs: more, response_metadata }: AIMessage): boolean {
  if (more?.tool_outputs || more?.groundingMetadata || response_metadata?.groundingMetadata) return true;
  const cites = (block: Record<string, unknown>): boolean =>
    Object(block.citations ?? block.annotations).length > 0;
  return Array.isArray(content) && content.some((block) => PROVIDER_RESULT.test(block.type) || cites(block));
}

/** Middleware writes replies of its own, and drops the label from one that it rewrites. These vouch for nothing. */
function isHarmless(reply: ToolMessage, wasTrusted: WasTrusted): boolean {
  if (labelOf(reply)) return false;
  const isReviewers = reply.additional_kwargs?.lc_source === "hitl_interrupt_decision";
  return isReviewers || CALL_LIMIT_REPLY.test(reply.text) || wasTrusted(reply);
}

/** A summary counts, because it may stand for results that the gate never saw. */
export function untrustedSourceOf(message: BaseMessage, wasTrusted: WasTrusted): string | undefined {
  if (isUntrustedOutput(message))
    return isHarmless(message, wasTrusted) ? undefined : (message.name ?? "a tool");
  if (message.type === "ai")
    return holdsProviderResult(message as AIMessage) ? "a provider's tool" : undefined;
  return message.additional_kwargs?.lc_source === "summarization" ? "a summary" : undefined;
}

function withLabel(message: ToolMessage, label: Label): ToolMessage {
  const metadata = { ...message.metadata, callseal: { ...labelOf(message), ...label } };
  return new ToolMessage({ ...message, metadata });
}

function mapMessages(update: unknown, change: (message: unknown) => unknown): unknown {
  const each = (messages: unknown): unknown =>
    Array.isArray(messages) ? messages.map(change) : change(messages);
  if (isPlainObject(update)) return update.messages ? { ...update, messages: each(update.messages) } : update;
  if (!Array.isArray(update)) return update;
  return update.map((write) => {
    if (!Array.isArray(write)) return change(write);
    return write[0] === "messages" || write[0] === "__root__" ? [write[0], each(write[1])] : write;
  });
}

/** LangChain replies to a structured answer itself, with the model's own words. */
export function labelStructuredAnswer<Response extends object>(response: Response): Response {
  if (!("structuredResponse" in response && "messages" in response)) return response;
  const messages = (response.messages as BaseMessage[]).map((message) =>
    ToolMessage.isInstance(message) ? withLabel(message, { echo: true }) : message,
  );
  return { ...response, messages };
}

/** Labels what a tool adds to the history. A hand-off repeats `earlier` messages, which stay as they are. */
export function labelReply<Reply extends ToolMessage | Command>(
  reply: Reply,
  trusted: boolean,
  callId: string | undefined,
  earlier: readonly BaseMessage[],
): Reply {
  if (!isCommand(reply)) return trusted ? (withLabel(reply as ToolMessage, { trusted }) as Reply) : reply;
  const update = mapMessages(reply.update, (given) => {
    let message: BaseMessage;
    try {
      message = coerceMessageLikeToMessage(given as BaseMessage);
    } catch {
      return given;
    }
    if (trusted && ToolMessage.isInstance(message) && message.tool_call_id === callId)
      return withLabel(message, { trusted });
    const { id, name, content, type, text } = message;
    if (type !== "human" || earlier.some((old) => old.type === type && old.id === id && old.text === text))
      return given;
    const additional_kwargs = { lc_source: "tool", ...message.additional_kwargs };
    return new HumanMessage({ id, name, content, additional_kwargs });
  });
  return copyCommand(reply, { update }) as Reply;
}
