// A graph's messages, behind the gate's `History`.
import type { AIMessage, BaseMessage, ToolMessage } from "@langchain/core/messages";
import type { ToolCall } from "@langchain/core/messages/tool";
import { LRUCache } from "lru-cache";
import { sha256 } from "#crypto";
import { standsIn } from "../../content/untrusted/stands-in.js";
import type { History, Sighting } from "../../gate/call.js";
import { currentCaller } from "../../gate/run/caller.js";
import { ghostwriterOf, isTrustedOutput, isUntrustedOutput, untrustedSourceOf } from "./provenance.js";

/** Human messages that a subgraph held before its thread was marked. A later one may be a model's work. */
const earlyRequests = new LRUCache<string, true>({ max: 10_000 });
/** Replies that this process labelled as trusted. Elsewhere, one that has lost its label marks its thread. */
const trustedReplies = new LRUCache<string, true>({ max: 10_000 });

const replyKey = (thread: string, tool: string | undefined, callId: string | undefined): string =>
  sha256(JSON.stringify([thread, tool, callId]));

/** In JSON a line break is a backslash and a letter, which would join the word after it. */
const unescaped = (text: string): string => text.replace(/\\[nrt]/g, " ");

function textsIn(value: unknown): string[] {
  return typeof value === "object" && value !== null
    ? Object.values(value).flatMap(textsIn)
    : [String(value)];
}

const hashes = new WeakMap<object, string>();

/** Made once for all of a turn's calls. Undefined when the arguments of one have no JSON form. */
function hashOfCalls({ tool_calls: calls = [] }: AIMessage): string | undefined {
  try {
    if (!hashes.has(calls)) hashes.set(calls, sha256(JSON.stringify(calls)));
    return hashes.get(calls);
  } catch {
    return undefined;
  }
}

export function firstUntrustedSource(
  messages: readonly BaseMessage[],
  thread: string,
  end = messages.length,
): string | undefined {
  const wasTrusted = ({ name, tool_call_id }: ToolMessage): boolean =>
    trustedReplies.has(replyKey(thread, name, tool_call_id));
  for (let index = 0; index < end; index++) {
    const source = untrustedSourceOf(messages[index] as BaseMessage, wasTrusted);
    if (source) return source.slice(0, 200).toWellFormed();
  }
  return undefined;
}

export class GraphHistory implements History {
  readonly messages: readonly BaseMessage[];
  replyIsTrusted = false;
  /** The service could not say whether the memories that were read are trusted. */
  memoryIsUnchecked = false;
  readonly #thread: string;
  readonly #call: ToolCall;
  /** The nodes that hold this graph, outermost first. */
  readonly #parents: string[];
  readonly #isSubagent: boolean;
  /** Where the model's message with this call is, or -1 when other code made the call. */
  readonly #asked: number;

  constructor(messages: readonly BaseMessage[], call: ToolCall, thread: string, scope: string) {
    this.messages = messages;
    this.#thread = thread;
    this.#call = call;
    this.#parents = scope
      .replace(/:[^|]*/g, "")
      .split("|")
      .slice(0, -1);
    this.#isSubagent = currentCaller() !== undefined || this.#parents.includes("tools");
    const last = messages.findLastIndex(({ type }) => type === "ai");
    const calls = (messages[last] as AIMessage | undefined)?.tool_calls;
    this.#asked = calls?.some(({ id, name }) => id === call.id && name === call.name) ? last : -1;
  }

  turn(): string | undefined {
    const message = this.messages[this.#asked] as AIMessage | undefined;
    if (!message?.id) return undefined;
    const calls = hashOfCalls(message);
    return calls && sha256(JSON.stringify([this.#parents, message.id, this.#asked, calls]));
  }

  untrustedSource(): string | undefined {
    if (this.memoryIsUnchecked) return "long-term memory";
    return firstUntrustedSource(
      this.messages,
      this.#thread,
      this.#asked === -1 ? undefined : this.#asked + 1,
    );
  }

  noteUnmarked(): void {
    if (this.#parents.length === 0 || this.#isSubagent) return;
    for (const message of this.messages) {
      if (message.type === "human") earlyRequests.set(this.#nameOf(message), true);
    }
  }

  find(value: string): Sighting | undefined {
    const isIn = standsIn(value);
    const { messages } = this;
    if (
      messages.some(
        (message) => message.type === "human" && isIn(message.text) && !this.#ghostwriter(message),
      )
    ) {
      return { trusted: true, place: "your request" };
    }
    const holds = ({ text }: BaseMessage): boolean => isIn(unescaped(text));
    const voucher = messages.find(
      (message, index) => isTrustedOutput(message) && holds(message) && !this.#mayEcho(index, value),
    );
    if (voucher) return { trusted: true, place: `the trusted result of ${voucher.name ?? "a tool"}` };
    const other = messages.find(
      (message) => (isUntrustedOutput(message) || message.type === "human") && holds(message),
    );
    if (!other) return undefined;
    const ghostwriter = other.type === "human" && this.#ghostwriter(other);
    return { trusted: false, place: ghostwriter || `the result of ${other.name ?? "a tool"}` };
  }

  trustReply(): void {
    this.replyIsTrusted = true;
    trustedReplies.set(replyKey(this.#thread, this.#call.name, this.#call.id), true);
  }

  #ghostwriter(message: BaseMessage): string | undefined {
    const named = ghostwriterOf(message);
    if (named) return named;
    if (this.#isSubagent) return "a subagent's task";
    return this.#parents.length === 0 || earlyRequests.has(this.#nameOf(message))
      ? undefined
      : "a subgraph's input";
  }

  /** "No contact is named eve@other.example" vouches for nobody: the model put that there. */
  #mayEcho(index: number, value: string): boolean {
    const { status, tool_call_id } = this.messages[index] as ToolMessage;
    const asker = this.messages.findLast(({ type }, at) => at < index && type === "ai") as
      | AIMessage
      | undefined;
    const calls = asker?.tool_calls?.filter(({ id = "" }) => id === tool_call_id) ?? [];
    if (status === "error" || calls.length === 0) return true;
    const squeezed = (text: string): string => text.toLowerCase().replace(/^https?:|[^\p{L}\p{N}]/gu, "");
    const wanted = squeezed(value);
    // Also catches an address that the tool put together from a name and a domain.
    return calls.some(({ args }) => {
      const parts = textsIn(args).map(squeezed);
      const rest = parts
        .toSorted((a, b) => b.length - a.length)
        .reduce((left, part) => left.replace(part, ""), wanted);
      return rest === "" || [...parts, squeezed(JSON.stringify(args))].some((text) => text.includes(wanted));
    });
  }

  #nameOf({ id, text }: BaseMessage): string {
    return sha256(JSON.stringify([this.#thread, id, text]));
  }
}
