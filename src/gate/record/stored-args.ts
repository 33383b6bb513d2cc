// A call's arguments as they are signed, stored and sent: with a mask in place of each secret. A mask is a keyed hash
// of its value, so a signature binds that value, and only the holder of the agent's key can test a guess of it.
import { createCipheriv, createHmac } from "node:crypto";
import type { SecretSpan } from "../../content/redact/index.js";
import { reaches } from "../../content/secrets/binding.js";
import { type Role, roleOf } from "../../policy/roles.js";
import { type Signer, secretOf } from "../../store/key-file.js";
import type { Json, JsonObject } from "../../verify/canonical.js";
import { HIDDEN_VALUE } from "../../verify/intent.js";
import { printable } from "../../visible.js";
import type { Call } from "../call.js";
import { type Snapshot, snapshot } from "../check/arguments.js";
import { hideable, noteVariables, secretsAt } from "./hideable.js";
import { isLabelledSecret, labelsOf } from "./logged-args.js";

type Value = string | number;
type Part = Omit<SecretSpan, "family"> & { family: string };
/** `name` is dotted, with no list indexes. `labels` is undefined for an object's key. */
type Change = (value: Value, name: string, labels: string[] | undefined) => Value;

const ID_BYTES = 16;
/** A delegation reads the whole of these, whatever they hold. */
const RECIPIENTS = ["recipient", "to", "path", "file_path"];

function mapValues(value: Json, change: Change, name = "", labels: string[] = []): Json {
  if (typeof value === "string" || typeof value === "number") return change(value, name, labels);
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value))
    return value.map((item, index) => mapValues(item, change, name, labelsOf(value, String(index), name)));
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [
      change(key, name, undefined),
      mapValues(item, change, name ? `${name}.${key}` : key, labelsOf(value, key, name)),
    ]),
  );
}

function namesOf(name: string, labels: string[] | undefined): string[] {
  return labels ? [name.slice(name.lastIndexOf(".") + 1), ...labels] : [];
}

const hasMask = (value: Value): boolean => typeof value === "string" && value.search(HIDDEN_VALUE) >= 0;
const scanned = new WeakMap<JsonObject, boolean>();

/** Whether a plain hash of these arguments would let its reader test guesses of a secret. */
export function holdsSecret({ json }: Snapshot): boolean {
  let holds = scanned.get(json);
  if (holds !== undefined) return holds;
  holds = false;
  mapValues(json, (value, name, labels) => {
    holds ||=
      (labels !== undefined && isLabelledSecret(value, name, labels)) ||
      (typeof value === "string" && (secretsAt(value, namesOf(name, labels)).length > 0 || hasMask(value)));
    return value;
  });
  scanned.set(json, holds);
  return holds;
}

const keys = new WeakMap<Signer, string>();

/** Differs from call to call, so that nobody can have an agent hash guesses for them. */
function mac({ authority: { signer }, thread, task, tool }: Call, ...parts: Value[]): Buffer {
  const key = keys.get(signer) ?? secretOf(signer, "arguments");
  keys.set(signer, key);
  return createHmac("sha256", key)
    .update(JSON.stringify([thread, task, tool, ...parts]))
    .digest();
}

/** The hash that may be stored of these arguments. */
export function storedHash(call: Call, args: Snapshot): string {
  const held = args.hash === call.input.hash ? call.input : args;
  return holdsSecret(held) ? mac(call, "hash", args.hash).toString("base64url") : args.hash;
}

const idOf = (call: Call, value: Value): string => mac(call, "value", value).toString("hex", 0, ID_BYTES);

/** Encrypts and decrypts. Each value has a key of its own, and its id shows that it came back whole. */
function crypt(call: Call, id: string, bytes: Buffer): Buffer {
  return createCipheriv("aes-256-ctr", mac(call, "cipher", id), Buffer.alloc(16)).update(bytes);
}

/** Text that only looks like a mask is masked too, so that it cannot share a signature with the real one. */
function withLookAlikes(text: string, parts: Part[]): Part[] {
  const alike = [...text.matchAll(HIDDEN_VALUE)].map(({ 0: { length }, index }) => ({
    start: index,
    end: index + length,
    family: "text",
  }));
  let covered = 0;
  return [...alike, ...parts]
    .sort((a, b) => a.start - b.start)
    .flatMap((part) => {
      const start = Math.max(part.start, covered);
      covered = Math.max(covered, part.end);
      return start < part.end ? [{ ...part, start }] : [];
    });
}

function masked(call: Call, json: JsonObject, maskOf: (family: string, value: Value) => string): Stored {
  const { rule, tool } = call;
  const destinations = [...new Set(rule.destinationsOf(json).map(({ argument }) => argument))];
  function roleAt(name: string): Role | undefined {
    if (reaches([...rule.pathArguments, ...RECIPIENTS], name)) return "paths";
    if (reaches(rule.urlArguments, name)) return "urls";
    if (reaches(destinations, name)) return "destinations";
    return name === rule.commandArgument ? "command" : roleOf(tool, name);
  }
  const uses = new Map<string, "whole" | "sliced">();
  mapValues(json, (value) => {
    noteVariables(String(value), uses);
    return value;
  });

  const changed: Stored["changed"] = [];
  const args = mapValues(json, (value, name, labels) => {
    const [text, names] = [String(value), namesOf(name, labels)];
    const secrets = secretsAt(text, names);
    if (secrets.length === 0 && !hasMask(text)) return value;
    const role = roleAt(name);
    const hasPipe = role === "command" && /[|`]|\$\(/.test(text);
    const place = { names, role, hasPipe, isTopLevel: !name.includes("."), useOf: uses.get.bind(uses) };
    const parts = withLookAlikes(
      text,
      secrets.flatMap((span) => hideable(text, span, place)),
    );
    if (parts.length === 0) return value;
    if (typeof value === "number") return maskOf("field", value);
    let [shown, copied] = ["", 0];
    for (const { start, end, family } of parts) {
      shown += text.slice(copied, start) + maskOf(family, text.slice(start, end));
      copied = end;
    }
    shown += text.slice(copied);
    if (role === "urls") changed.push([text, shown]);
    return shown;
  });
  return { args: snapshot(args, Number.POSITIVE_INFINITY), changed };
}

/** What is masked in the model's own input, by id. A resume has that input again. */
function valuesInInput(call: Call): Map<string, Value> {
  const values = new Map<string, Value>();
  masked(call, call.input.json, (_family, value) => {
    values.set(idOf(call, value), value);
    return "";
  });
  return values;
}

interface Stored {
  args: Snapshot;
  /** Each URL that has a mask, without it and with it. */
  changed: [string, string][];
}

/** A value that the tool's schema made may never be made again, so its mask carries it, encrypted. */
function store(call: Call, real: Snapshot): Stored {
  if (!holdsSecret(real.hash === call.input.hash ? call.input : real)) return { args: real, changed: [] };
  const given = real.hash === call.input.hash ? undefined : valuesInInput(call);
  return masked(call, real.json, (family, value) => {
    const id = idOf(call, value);
    if (!given || given.has(id)) return `[hidden:${family}:${id}]`;
    return `[hidden:${family}:${id}${crypt(call, id, Buffer.from(JSON.stringify(value))).toString("hex")}]`;
  });
}

export function storedArgs(call: Call, real: Snapshot): Snapshot {
  return store(call, real).args;
}

/** For the sentences that quote a call's URLs, whole or cut to `length`. */
export function urlMasker(call: Call, real: Snapshot, length: number): (text: string) => string {
  const { changed } = store(call, real);
  return (text) =>
    changed.reduce(
      (rest, [url, shown]) => rest.split(printable(url, length)).join(printable(shown, length)),
      text,
    );
}

/** Stored arguments with their values back, or undefined if this call cannot supply one. */
export function restoredArgs(call: Call, stored: JsonObject): JsonObject | undefined {
  let given: Map<string, Value> | undefined;
  let isWhole = true;
  function unmask(mask: string): Value {
    const digits = mask.slice(mask.lastIndexOf(":") + 1, -1);
    const [id, carried] = [digits.slice(0, 2 * ID_BYTES), digits.slice(2 * ID_BYTES)];
    given ??= valuesInInput(call);
    const value = carried ? parsed(crypt(call, id, Buffer.from(carried, "hex"))) : given.get(id);
    if (value !== undefined && idOf(call, value) === id) return value;
    isWhole = false;
    return mask;
  }
  const args = mapValues(stored, (value) => {
    if (typeof value !== "string") return value;
    if (value.match(HIDDEN_VALUE)?.[0] === value) return unmask(value);
    return value.replace(HIDDEN_VALUE, (mask) => String(unmask(mask)));
  });
  return isWhole ? (args as JsonObject) : undefined;
}

/** Under another key, the bytes are noise. */
function parsed(bytes: Buffer): Value | undefined {
  try {
    return JSON.parse(bytes.toString());
  } catch {
    return undefined;
  }
}

/** Whether a claim was made with these arguments. Version 0.1 stored the hash of the real ones. */
export function wasClaimedWith(call: Call, real: Snapshot, argsHash: string): boolean {
  if (argsHash === storedArgs(call, real).hash) return true;
  return argsHash === real.hash && !hasMask(JSON.stringify(real.json));
}
