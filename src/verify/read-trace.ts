// Reads any OpenAgentFence trace. It asks only for an object at the root, and proves nothing: see `verifyTrace`.
import { CallsealError } from "../errors.js";
import { isRecord, ownValue } from "./arguments.js";
import type { Json, JsonObject } from "./canonical.js";
import { foldName, isSensitiveKey, maskByKey } from "./mask.js";
import { parseStrictJson } from "./strict-json.js";

export const DEFAULT_MAX_BYTES: number = 8 * 2 ** 20;
const MAX_SESSION_SHOWN = 128;
const SESSION_KEYS = ["sessionId", "session_id", "id"];
const VERSION_KEYS = ["traceVersion", "trace_version", "schemaVersion", "schema_version", "version"];
export const KIND_KEYS: readonly string[] = ["kind", "type", "eventType", "event_type"];

/** The first of `keys` that holds text or a whole number. */
export function labelIn(holder: unknown, keys: readonly string[]): string | undefined {
  const values = keys.map((key) => ownValue(holder, key));
  return values
    .find((value) => (typeof value === "string" ? value !== "" : Number.isInteger(value)))
    ?.toString();
}

const masked = (items: readonly Json[]): Json[] => items.map((item) => maskByKey(item));

/** Every accessor masks secret-named fields, except those whose name starts with `raw`. */
export class TraceReader {
  // Private, so that logging a reader shows nothing of the document.
  readonly #document: JsonObject;

  constructor(document: unknown) {
    if (!isRecord(document)) throw new CallsealError("invalid_trace", "A trace must be one JSON object.");
    this.#document = document as JsonObject;
  }

  get sessionId(): string | undefined {
    return labelIn(this.#document, SESSION_KEYS) ?? labelIn(this.#document.session, SESSION_KEYS);
  }
  get version(): string | undefined {
    return labelIn(this.#document, VERSION_KEYS);
  }
  get events(): Json[] {
    return masked(this.rawEvents);
  }
  get findings(): Json[] {
    return masked(this.rawFindings);
  }
  get decisions(): Json[] {
    return masked(this.rawDecisions);
  }
  get raw(): Readonly<JsonObject> {
    return this.#document;
  }
  get rawEvents(): readonly Json[] {
    return this.#list("events") ?? [];
  }
  get rawFindings(): readonly Json[] {
    return this.#list("findings") ?? this.#eventsAbout("finding");
  }
  get rawDecisions(): readonly Json[] {
    return this.#list("decisions", "policyDecisions", "policy_decisions") ?? this.#eventsAbout("decision");
  }

  /** One top-level field. */
  get(key: string): Json | undefined {
    const value = ownValue(this.#document, key) as Json | undefined;
    if (value === undefined) return undefined;
    return isSensitiveKey(key) ? "[redacted]" : maskByKey(value);
  }

  redacted(): JsonObject {
    return maskByKey(this.#document) as JsonObject;
  }

  /** Four lines that are safe in a terminal. */
  summary(): string {
    const session = this.sessionId ?? "unknown";
    const shown = session.slice(0, MAX_SESSION_SHOWN).replace(/[\p{C}\p{Zl}\p{Zp}]/gu, "?");
    return [
      "OpenAgentFence trace",
      `Session: ${shown}${session.length > MAX_SESSION_SHOWN ? "..." : ""}`,
      `Findings: ${this.rawFindings.length}`,
      `Decisions: ${this.rawDecisions.length}`,
    ].join("\n");
  }

  #list(...keys: string[]): Json[] | undefined {
    return keys.map((key) => this.#document[key]).find((value) => Array.isArray(value));
  }

  #eventsAbout(word: string): Json[] {
    const names = (kind: unknown): boolean => typeof kind === "string" && foldName(kind).includes(word);
    return this.rawEvents.filter((event) => KIND_KEYS.some((key) => names(ownValue(event, key))));
  }
}

/** A file's bytes as strict JSON. */
export function parseJsonBytes(bytes: Uint8Array): Json {
  let text: string;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new CallsealError("invalid_json", "The text is not UTF-8. Save it as UTF-8.");
  }
  return parseStrictJson(text);
}

/** Reads a trace from a file's bytes or text. Its errors never quote the document. */
export function readTrace(content: Uint8Array | string, { maxBytes = DEFAULT_MAX_BYTES } = {}): TraceReader {
  if (!(maxBytes > 0)) throw new CallsealError("invalid_option", "maxBytes must be above 0.");
  const bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
  if (bytes.length > maxBytes) {
    throw new CallsealError(
      "too_large",
      `The trace is larger than ${maxBytes} bytes. Raise maxBytes to read it.`,
    );
  }
  return new TraceReader(parseJsonBytes(bytes));
}
