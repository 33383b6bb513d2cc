// Finds the text that a model wrote for each call. The parsed arguments prove nothing: LangChain completes
// cut-off text, and lets the last of two keys win.
import { randomUUID } from "node:crypto";
import type { AIMessage, AIMessageChunk } from "@langchain/core/messages";
import type { ToolCall } from "@langchain/core/messages/tool";
import { setFields } from "../internals.js";

export interface RawCall {
  call: ToolCall;
  /** Undefined when the provider hands over parsed arguments only. */
  text: string | undefined;
  /** LangChain could not parse it, so it is not among the message's `tool_calls`. */
  invalid: boolean;
}

interface Piece {
  type?: string;
  id?: string;
  name?: string;
  index?: number | string;
  args?: unknown;
  callseal_text?: string;
}

const CUT_SHORT =
  /^(?:length|max_(?:output_)?tokens|model_context_window_exceeded|content_filter|insufficient_system_resource|aborted|incomplete)$/i;
/** Not "stop", which some clients say whatever the provider said. */
const CALLS_COMPLETE = /^(?:tool_use|tool_calls?|completed)$/;
const CALL_BLOCKS = new Set(["tool_call", "invalid_tool_call", "tool_call_chunk"]);

const REASON_FIELDS = [
  "finish_reason",
  "normalized_finish_reason",
  "finishReason",
  "stop_reason",
  "stopReason",
  "done_reason",
  "status",
];

/** Each that the message gives, under any provider's name for it. */
export function finishReasons({ response_metadata, additional_kwargs }: AIMessage): unknown[] {
  const [own, more] = [Object(response_metadata), Object(additional_kwargs)];
  const reasons: unknown[] = [];
  for (const name of REASON_FIELDS) {
    const reason = own[name] ?? more[name];
    if (reason !== undefined) reasons.push(reason);
  }
  const stop = own.messageStop ?? more.messageStop;
  if (stop) reasons.push(stop.stopReason);
  return reasons;
}

export function meansCutShort(reason: unknown): boolean {
  return typeof reason === "string" && CUT_SHORT.test(reason);
}

export function meansCallsComplete(reason: unknown): boolean {
  return typeof reason === "string" && CALLS_COMPLETE.test(reason);
}

/** A client may stream the input of the provider's own tool as if it were a call's, with no name and no id. */
const isCall = ({ id, name }: Piece): boolean => Boolean(id || name);

export function blocksOf({ content }: AIMessage): Piece[] {
  return Array.isArray(content) ? (content as Piece[]) : [];
}

function joinChunks(chunks: Piece[]): Piece[] {
  const calls: Piece[] = [];
  for (const chunk of chunks) {
    const begun = calls.find(({ id, index }) =>
      chunk.id
        ? id === chunk.id && index === (chunk.index ?? index)
        : index !== undefined && index === chunk.index,
    );
    if (begun) begun.args = `${begun.args}${chunk.args ?? ""}`;
    else calls.push({ ...chunk, args: chunk.args ?? "" });
  }
  // A custom tool takes free text.
  return calls.filter((call) => isCall(call) && !("isCustomTool" in call));
}

function textsOf(message: AIMessage): Piece[] {
  const kept = message.response_metadata?.callseal_calls;
  if (Array.isArray(kept)) return kept;
  const chunks = (message as AIMessageChunk).tool_call_chunks;
  if (chunks?.length) return joinChunks(chunks);
  const sent = message.additional_kwargs?.tool_calls;
  if (sent?.length) return sent.map((call) => ({ id: call.id, args: call.function?.arguments }));
  return blocksOf(message)
    .filter(({ type }) => type === "tool_call")
    .map(({ id, callseal_text }) => ({ id, args: callseal_text }));
}

function invalidCalls(message: AIMessage): Piece[] {
  const listed: Piece[] = message.invalid_tool_calls?.filter(isCall) ?? [];
  const blocks = blocksOf(message).filter(({ type }) => type === "invalid_tool_call");
  if (blocks.length === 0) return listed;
  const known = new Set([...listed, ...(message.tool_calls ?? [])].map(({ id }) => id));
  return [...listed, ...blocks.filter(({ id }) => !known.has(id))];
}

/** With `only`, just the calls that have that id. */
export function rawCalls(message: AIMessage, only?: string): RawCall[] {
  const wanted = ({ id }: { id?: string }): boolean => only === undefined || (id ?? "") === only;
  // Ids may repeat, so each text is handed out once, in order.
  const texts = new Map<string, unknown[]>();
  for (const { id, args } of textsOf(message).filter(wanted))
    texts.set(id ?? "", [...(texts.get(id ?? "") ?? []), args]);
  const invalid = invalidCalls(message)
    .filter(wanted)
    .map(({ id, name, args }): RawCall => {
      const others = texts.get(id ?? "") ?? [];
      if (others.includes(args)) others.splice(others.indexOf(args), 1);
      const call: ToolCall = {
        type: "tool_call",
        id: id || `call_${randomUUID()}`,
        name: name || "unnamed",
        args: {},
      };
      return { call, text: typeof args === "string" ? args : "", invalid: true };
    });
  const parsed = (message.tool_calls ?? []).filter(wanted).map((call): RawCall => {
    const text = texts.get(call.id ?? "")?.shift();
    return { call, text: typeof text === "string" ? text : undefined, invalid: false };
  });
  return [...parsed, ...invalid.filter(({ call }) => wanted(call))];
}

/**
 * Makes `calls` the message's only calls. Their text moves to where it
 * survives a checkpoint and is not sent to a provider. No verdict is stored: the gate reads the text afresh.
 */
export function replaceCalls(message: AIMessage, calls: readonly RawCall[]): void {
  const { tool_calls: _, ...additional_kwargs } = message.additional_kwargs;
  const tool_calls = calls.map(({ call }) => call);
  const callseal_calls = calls.map(({ call, text }) => ({ id: call.id, args: text }));
  const hasBlocks = blocksOf(message).some(({ type = "" }) => CALL_BLOCKS.has(type));
  const others = blocksOf(message).filter(({ type = "" }) => !CALL_BLOCKS.has(type));
  const fields = {
    tool_calls,
    invalid_tool_calls: [],
    additional_kwargs,
    response_metadata: { ...message.response_metadata, callseal_calls },
    content: hasBlocks
      ? [...others, ...tool_calls.map((call) => ({ ...call, type: "tool_call" }))]
      : message.content,
    ...("tool_call_chunks" in message && { tool_call_chunks: [] }),
  };
  setFields(message, fields);
}
