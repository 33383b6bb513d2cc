// What a conversation's messages say of a call. They can add the mark of untrusted content, and never clear it.
import { LRUCache } from "lru-cache";
import { sha256 } from "#crypto";
import type { Finding } from "../../content/scan/finding.js";
import { type Scanner, scan } from "../../content/scan/index.js";
import { HANDLE_LIKE } from "../../content/secrets/handles.js";
import { type Counts, standsIn } from "../../content/untrusted/stands-in.js";
import type { Mark, Marking } from "../../protocol/authority.js";
import type { Arrival } from "../call.js";

const MAX_NOTES = 30_000;
const MAX_FINDINGS = 100;
export const PROVIDER_TOOL = "a provider's tool";
/** Stands in a mark for whatever came after its first source, so that no tool's name can be taken for it. */
export const OTHER_SOURCE = "another source";

/** Its text may be costly to read. */
interface Body {
  readonly id?: string;
  readonly text: string;
}

interface ToolReply {
  author: "tool";
  body: Body;
  tool: string | undefined;
  callId: string;
  failed: boolean;
  /** What the gate said of it. A `neutral` one, such as a refusal, neither marks nor vouches. */
  label: "trusted" | "untrusted" | "neutral" | undefined;
  /** Whose call it answered. It vouches for that user alone. */
  user: string | undefined;
}

/** One message, by who wrote it. `synthetic` is code that writes in the user's place. */
export type Entry =
  | { author: "user" | "summary" | "synthetic" | "system"; body: Body }
  | { author: "model"; usedProviderTool: boolean; calls: readonly { id?: string; args: unknown }[] }
  /** From `seal.untrusted`. `trust` lists the values that the application vouches for. */
  | { author: "outsider"; body: Body; source: string; trust: readonly string[] }
  | ToolReply;

export interface Transcript {
  /** Whose messages these are. A subgraph's first ones, and all of a subagent's, may be a model's work. */
  graph: "root" | "subgraph" | "subagent";
  entries(): readonly Entry[];
  /** How many of them the model had seen or written when it made the call. */
  seen: number;
  /** Names the model's message that holds the call. Undefined when none does. */
  turn(): string | undefined;
}

export interface ValueOrigin {
  trusted: boolean;
  /** "your request", "the result of fetch_url" */
  place: string;
}

/** What one seal has seen for itself. Forgetting any of it only makes the gate stricter, or slower. */
export class TrustCache {
  // With `max`, the cache would allocate all of its room at once.
  readonly #notes = new LRUCache<string, true>({ maxSize: MAX_NOTES, sizeCalculation: () => 1 });
  readonly #marking = new Map<string, Promise<Mark>>();

  /** A turn's parallel calls make the same mark, so they share the write that is under way. */
  markOnce(marking: Marking, write: () => Promise<Mark>): Promise<Mark> {
    const key = JSON.stringify(marking);
    const written = this.#marking.get(key) ?? write().finally(() => this.#marking.delete(key));
    this.#marking.set(key, written);
    return written;
  }

  /** Saves asking the store about a thread at each of its model calls. */
  isMarked(thread: string, source: string): boolean {
    return this.#notes.get(JSON.stringify(["marked", thread, source])) ?? false;
  }

  noteMarked(thread: string, source: string): void {
    this.#notes.set(JSON.stringify(["marked", thread, source]), true);
  }

  /** A subgraph held this message before its thread was marked. */
  isEarlyRequest(thread: string, { id, text }: Body): boolean {
    return this.#notes.has(keyOf("request", thread, id, text));
  }

  noteEarlyRequest(thread: string, { id, text }: Body): void {
    this.#notes.set(keyOf("request", thread, id, text), true);
  }

  /** Middleware drops the label from a reply that it rewrites. To another seal, that reply is untrusted. */
  wasTrusted(thread: string, { tool, callId }: ToolReply): boolean {
    return this.#notes.has(keyOf("reply", thread, tool, callId));
  }

  noteTrusted({ thread, tool, id }: Arrival): void {
    this.#notes.set(keyOf("reply", thread, tool, id), true);
  }
}

const keyOf = (...parts: unknown[]): string => sha256(JSON.stringify(parts));

/** A summary counts, because it may stand for results that the gate never saw. */
function untrustedSourceOf(trust: TrustCache, thread: string, entry: Entry): string | undefined {
  if (entry.author === "model") return entry.usedProviderTool ? PROVIDER_TOOL : undefined;
  if (entry.author === "outsider") return entry.source;
  if (entry.author !== "tool") return entry.author === "summary" ? "a summary" : undefined;
  const isUntrusted = entry.label ? entry.label === "untrusted" : !trust.wasTrusted(thread, entry);
  return isUntrusted ? (entry.tool ?? "a tool") : undefined;
}

/** The source of the first untrusted content that the model had seen, other than the results of `exceptTool`. */
export function firstUntrustedSource(
  trust: TrustCache,
  thread: string,
  transcript: Transcript,
  exceptTool?: string,
): string | undefined {
  const entries = transcript.entries();
  for (let index = 0; index < transcript.seen; index++) {
    const entry = entries[index] as Entry;
    if (exceptTool && entry.author === "tool" && entry.tool === exceptTool) continue;
    const source = untrustedSourceOf(trust, thread, entry);
    if (source) return source.slice(0, 200).toWellFormed();
  }
  return undefined;
}

/** Scans what the application marked as untrusted just before the model's present turn. A tool's result is scanned as it ends. */
export function findingsInNewText(transcript: Transcript, scanners: readonly Scanner[]): Finding[] {
  const findings: Finding[] = [];
  for (let index = transcript.seen - 1; index >= 0; index--) {
    const entry = transcript.entries()[index] as Entry;
    if (entry.author === "tool" || (entry.author === "model" && index < transcript.seen - 1)) break;
    if (entry.author === "outsider") findings.push(...scan(entry.body.text, entry.source, scanners));
  }
  return findings.slice(0, MAX_FINDINGS);
}

/** While a thread has no mark, nobody but its user can have chosen a subgraph's input. */
export function noteUnmarked({ seal, thread, transcript }: Arrival): void {
  if (transcript.graph !== "subgraph") return;
  for (const entry of transcript.entries()) {
    if (entry.author === "user") seal.trust.noteEarlyRequest(thread, entry.body);
  }
}

/** Undefined when the words are the user's own. */
function syntheticAuthor({ seal, thread, transcript }: Arrival, entry: Entry): string | undefined {
  if (entry.author === "summary") return "a summary";
  if (entry.author !== "user") return "a message that a tool or middleware added";
  if (transcript.graph === "subagent") return "a subagent's task";
  const isOwn = transcript.graph === "root" || seal.trust.isEarlyRequest(thread, entry.body);
  return isOwn ? undefined : "a subgraph's input";
}

/** In JSON a line break is a backslash and a letter, which would join the word after it. */
const unescaped = (text: string): string => text.replace(/\\[nrt]/g, " ");

export function leavesOf(value: unknown): unknown[] {
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(leavesOf) : [value];
}

const squeezed = (text: string): string => text.toLowerCase().replace(/^https?:|[^\p{L}\p{N}]/gu, "");

/** "No contact is named eve@other.example" vouches for nobody: the model put that there, in `args`. */
export function echoTest(args: unknown): (value: string) => boolean {
  const parts = leavesOf(args)
    .map((leaf) => squeezed(String(leaf)))
    .sort((a, b) => b.length - a.length);
  const texts = [...parts, squeezed(JSON.stringify(args))];
  return (value) => {
    const wanted = squeezed(value);
    // Also catches an address that the tool put together from a name and a domain.
    const rest = parts.reduce((left, part) => left.replace(part, ""), wanted);
    return rest === "" || texts.some((text) => text.includes(wanted));
  };
}

function vouches(entries: readonly Entry[], reply: ToolReply, value: string): boolean {
  const asker = entries.slice(0, entries.indexOf(reply)).findLast((entry) => entry.author === "model");
  const calls = asker?.calls.filter(({ id = "" }) => id === reply.callId) ?? [];
  return !reply.failed && calls.length > 0 && !calls.some(({ args }) => echoTest(args)(value));
}

/** Where a value stands whole. A trusted place comes before any other. */
export function findValue(call: Arrival, value: string, counts: Counts): ValueOrigin | undefined {
  // A checked URL has its masks escaped.
  const written = value.replace(HANDLE_LIKE, (mask) => decodeURIComponent(mask));
  const [isIn, isGiven] = [standsIn(written, "whole"), standsIn(written, counts)];
  const entries = call.transcript.entries();
  const isListed = (listed: string): boolean => listed.length === value.length && isIn(listed);
  for (const entry of entries) {
    if (entry.author === "user" && isGiven(entry.body.text) && !syntheticAuthor(call, entry))
      return { trusted: true, place: "your request" };
    // Only the application's own input can vouch: a subgraph's may be a model's work.
    if (entry.author === "outsider" && call.transcript.graph === "root" && entry.trust.some(isListed))
      return { trusted: true, place: `what the application trusts of ${entry.source}` };
  }
  let other: string | undefined;
  for (const entry of entries) {
    if (entry.author === "model" || entry.author === "system") continue;
    const mayVouch = entry.author === "tool" && entry.label === "trusted";
    if ((other !== undefined && !mayVouch) || !isIn(unescaped(entry.body.text))) continue;
    if (entry.author === "outsider") other ??= entry.source;
    else if (entry.author !== "tool") other ??= syntheticAuthor(call, entry);
    else if (entry.label === "trusted") {
      if (entry.user === call.user?.id && vouches(entries, entry, value))
        return { trusted: true, place: `the trusted result of ${entry.tool ?? "a tool"}` };
    } else if (entry.label !== "neutral") other ??= `the result of ${entry.tool ?? "a tool"}`;
  }
  return other === undefined ? undefined : { trusted: false, place: other };
}
