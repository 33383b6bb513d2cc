import { isDeepStrictEqual } from "node:util";
import { sha256 } from "#crypto";
import { canonicalJson, type Json, type JsonObject } from "../../verify/canonical.js";
import { Refusal } from "../refusal.js";

const MAX_DEPTH = 64;

/** Arguments, frozen at one moment in the form that is hashed, signed and shown. */
export interface Snapshot {
  json: JsonObject;
  hash: string;
  /** False when the schema made something that JSON only describes, such as a Date. */
  plain: boolean;
}

class Copier {
  plain = true;
  readonly #maxBytes: number;
  #size = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  copy(value: unknown, depth: number): Json {
    if (depth > MAX_DEPTH) throw invalid(`are nested more than ${MAX_DEPTH} deep`);
    // Counts low, so that a huge input is refused before all of it is walked.
    this.#size += typeof value === "string" ? value.length + 1 : 1;
    if (this.#size > this.#maxBytes) throw tooLarge(this.#maxBytes);
    if (typeof value === "string") return wellFormed(value);
    if (value === null || typeof value === "boolean" || Number.isFinite(value)) return value as Json;
    if (Array.isArray(value)) return Array.from(value, (item) => this.copy(item, depth + 1));
    if (!isPlainObject(value)) {
      this.plain = false;
      return this.copy(describe(value), depth + 1);
    }
    const entries: [string, Json][] = [];
    for (const key of Object.keys(value)) {
      const item = value[key];
      if (item !== undefined) entries.push([wellFormed(key), this.copy(item, depth + 1)]);
    }
    return Object.fromEntries(entries);
  }
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  // Not compared with Object.prototype, which differs in a `vm` context such as a test runner's.
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** What a person is shown in place of a value that JSON lacks. What cannot be shown is not signed. */
function describe(value: unknown): unknown {
  if (value === undefined) return null;
  if (typeof value === "bigint" || value instanceof RegExp) return String(value);
  if (value instanceof Set || value instanceof Map) return [...value];
  if (value instanceof Uint8Array) return Buffer.from(value).toString("base64");
  if (typeof value !== "object")
    throw invalid(`hold ${typeof value === "number" ? value : `a ${typeof value}`}`);
  if ("toJSON" in (value as object)) return (value as { toJSON(): unknown }).toJSON();
  if (Object.keys(value as object).length > 0) return { ...value };
  throw invalid("hold an object with no JSON form");
}

function wellFormed(text: string): string {
  if (text.isWellFormed()) return text;
  throw invalid("hold half of a surrogate pair");
}

function invalid(problem: string): Refusal {
  return new Refusal("invalid_arguments", `The arguments ${problem}, which cannot be signed.`);
}

function tooLarge(maxBytes: number): Refusal {
  return new Refusal("input_too_large", `The arguments are over ${maxBytes} bytes. Send less in one call.`);
}

/**
 * Throws a `Refusal` for arguments that are too large, too deep or not data.
 * `earlier`, made under the same limit, lends its hash to equal arguments.
 */
export function snapshot(args: unknown, maxBytes: number, earlier?: Snapshot): Snapshot {
  const copier = new Copier(maxBytes);
  const json = copier.copy(args, 0) as JsonObject;
  if (earlier && isDeepStrictEqual(json, earlier.json))
    return { json, hash: earlier.hash, plain: copier.plain };
  const canonical = canonicalJson(json);
  if (Buffer.byteLength(canonical) > maxBytes) throw tooLarge(maxBytes);
  return { json, hash: sha256(canonical), plain: copier.plain };
}
