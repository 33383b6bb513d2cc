// Who wrote each message of a history: the user, a trusted tool, the gate, or someone unknown.
import {
  type AIMessage,
  type BaseMessage,
  coerceMessageLikeToMessage,
  HumanMessage,
  ToolMessage,
} from "@langchain/core/messages";
import type { ToolCall } from "@langchain/core/messages/tool";
import { type Command, isCommand } from "@langchain/langgraph";
import { sha256 } from "#crypto";
import type { Trust } from "../../gate/call.js";
import { isPlainObject } from "../../gate/check/arguments.js";
import type { Entry, Transcript } from "../../gate/decide/origins.js";
import { hashOf } from "../call-id.js";
import { byTurn, textOf } from "../history.js";
import { isStockRejection, namespaceOf, nodesOf, sourceOf, writtenBy } from "../internals.js";
import { isInTool, type Step } from "../step.js";
import { copyCommand } from "../tool/output.js";
import { wasOfferedProviderTool } from "./provider-reads.js";

/** The refusals that quote the tool. */
const QUOTING_CODES: readonly unknown[] = ["tool_error", "timeout", "outcome_unknown"];
const PROVIDER_RESULT =
  /tool_result|tool_call_result|^server_tool|_search_call|^mcp_call|^codeExecutionResult/;
const PROVIDER_FIELDS = ["tool_outputs", "groundingMetadata", "urlContextMetadata"];

/** All that toolCallLimitMiddleware says of a call that it blocked. */
const CALL_LIMIT_REPLY =
  /^Tool call limit exceeded\. Do not (make additional tool calls|call '[\w-]{1,64}' again)\.$/;

interface Label {
  code?: string;
  trusted?: boolean;
  /** Untrusted content chose what the call asked for, so its trusted result vouches for nothing. */
  steered?: boolean;
  /** Whose call it was. */
  user?: string;
  /** It holds only what the model wrote, so it neither marks a thread nor vouches for a value. */
  echo?: boolean;
  /** Its tool has `redact: false`. */
  unmasked?: boolean;
}

export const labelOf = (message: BaseMessage): Label | undefined =>
  (message as ToolMessage).metadata?.callseal as Label;

export function isUntrustedOutput(message: BaseMessage): message is ToolMessage {
  if (message.type !== "tool") return false;
  const { code, trusted, echo } = labelOf(message) ?? {};
  return !trusted && !echo && (code === undefined || QUOTING_CODES.includes(code));
}

/** For a reply whose request callseal did not see. */
function holdsProviderResult({ content, additional_kwargs: more, response_metadata }: AIMessage): boolean {
  if (PROVIDER_FIELDS.some((field) => more?.[field] || Object(response_metadata)[field])) return true;
  const cites = (block: Record<string, unknown>): boolean =>
    Object(block.citations ?? block.annotations).length > 0;
  return (
    Array.isArray(content) &&
    content.some((block) => PROVIDER_RESULT.test(Object(block.value).type ?? block.type) || cites(block))
  );
}

/** Middleware writes replies of its own, and those of LangChain's reviewer and call limit hold no tool's words. */
function trustIn(reply: ToolMessage): "trusted" | "untrusted" | "neutral" | undefined {
  const label = labelOf(reply);
  if (label)
    return label.trusted === true && !label.steered
      ? "trusted"
      : isUntrustedOutput(reply)
        ? "untrusted"
        : "neutral";
  const text = textOf(reply);
  const byReviewer = sourceOf(reply) === "reviewer" || isStockRejection(reply, text);
  return byReviewer || CALL_LIMIT_REPLY.test(text) ? "neutral" : undefined;
}

const OUTSIDE = "callseal_untrusted";

/** A message of text that the application did not get from its user. */
export function untrustedMessage(content: string, source: string, trust: readonly string[]): HumanMessage {
  return new HumanMessage({
    content,
    additional_kwargs: { ...writtenBy(OUTSIDE), [OUTSIDE]: { source, trust: [...trust] } },
  });
}

export function outsideOf({
  additional_kwargs: fields,
}: BaseMessage): { source: string; trust: string[] } | undefined {
  const label = fields?.[OUTSIDE];
  if (!label) return undefined;
  const { source, trust } = Object(label);
  return {
    source: String(source).slice(0, 200).toWellFormed(),
    trust: Array.isArray(trust) ? trust.map(String) : [],
  };
}

function entryOf(message: BaseMessage): Entry {
  if (message.type === "ai") {
    const reply = message as AIMessage;
    const usedProviderTool = wasOfferedProviderTool(reply) || holdsProviderResult(reply);
    return { author: "model", usedProviderTool, calls: reply.tool_calls ?? [] };
  }
  const body = typeof message.content === "string" ? { id: message.id, text: message.content } : message;
  if (message.type === "tool") {
    const reply = message as ToolMessage;
    const { name: tool, tool_call_id: callId, status } = reply;
    return {
      author: "tool",
      body,
      tool,
      callId,
      failed: status === "error",
      label: trustIn(reply),
      user: labelOf(reply)?.user,
    };
  }
  const outside = outsideOf(message);
  if (outside) return { author: "outsider", body, ...outside };
  const source = sourceOf(message);
  if (source === "summary") return { author: "summary", body };
  return { author: message.type !== "human" ? "system" : source ? "synthetic" : "user", body };
}

const entriesOf = byTurn((turn) => turn.map(entryOf));

const hashes = new WeakMap<object, string | undefined>();

/** Made once for all of a turn's calls. Undefined when the arguments of one have no JSON form. */
function hashOfCalls({ tool_calls: calls = [] }: AIMessage): string | undefined {
  if (!hashes.has(calls)) hashes.set(calls, hashOf(calls));
  return hashes.get(calls);
}

/** `messages` as the gate reads them, for `call` or for the model's next request. */
export function transcriptOf(step: Step, messages: readonly BaseMessage[], call?: ToolCall): Transcript {
  const parents = nodesOf(namespaceOf(step.config) ?? "")
    .split("|")
    .slice(0, -1);
  const last = messages.findLastIndex(({ type }) => type === "ai");
  const reply = messages[last] as AIMessage | undefined;
  // Other code than the model may have made the call.
  const asking = reply?.tool_calls?.some(({ id, name }) => id === call?.id && name === call?.name)
    ? reply
    : undefined;
  let entries: Entry[] | undefined;
  return {
    graph: isInTool(step) ? "subagent" : parents.length > 0 ? "subgraph" : "root",
    entries() {
      entries ??= entriesOf(messages);
      return entries;
    },
    seen: asking ? last + 1 : messages.length,
    turn() {
      const calls = asking?.id && hashOfCalls(asking);
      return calls ? sha256(JSON.stringify([parents, asking.id, last, calls])) : undefined;
    },
  };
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

export function labelFor(trust: Trust | undefined, user: { id: string } | undefined): Label | undefined {
  if (trust !== "trusted" && trust !== "steered") return undefined;
  return { trusted: true, ...(trust === "steered" && { steered: true }), ...(user && { user: user.id }) };
}

/** Labels what a tool adds to the history. A hand-off repeats `earlier` messages, which stay as they are. */
export function labelReply<Reply extends ToolMessage | Command>(
  reply: Reply,
  label: Label,
  callId: string | undefined,
  earlier: readonly BaseMessage[],
): Reply {
  const labelled = Object.keys(label).length > 0;
  if (!isCommand(reply)) return labelled ? (withLabel(reply as ToolMessage, label) as Reply) : reply;
  const update = mapMessages(reply.update, (given) => {
    let message: BaseMessage;
    try {
      message = coerceMessageLikeToMessage(given as BaseMessage);
    } catch {
      return given;
    }
    if (labelled && ToolMessage.isInstance(message) && message.tool_call_id === callId)
      return withLabel(message, label);
    const { id, name, content, type, text } = message;
    if (type !== "human" || earlier.some((old) => old.type === type && old.id === id && old.text === text))
      return given;
    const additional_kwargs = { ...writtenBy("tool"), ...message.additional_kwargs };
    // A tool may pass untrusted text on, but cannot vouch for any of it.
    const outside = outsideOf(message);
    if (outside) additional_kwargs[OUTSIDE] = { ...outside, trust: [] };
    return new HumanMessage({ id, name, content, additional_kwargs });
  });
  return copyCommand(reply, { update }) as Reply;
}
