// What a call's result adds to its thread: records for rules to read, and values that count as trusted. A result
// vouches for a value only if nothing untrusted chose what the call asked for.
import { sha256 } from "#crypto";
import { valuesAt } from "../../policy/rules/remember.js";
import type { SeenChanges } from "../../service/shapes.js";
import type { Call } from "../call.js";
import { hasSideEffect } from "../claim/claim.js";
import type { Decided } from "../decide/decide.js";
import { originOf } from "../decide/escalate.js";
import { echoTest, leavesOf } from "../decide/origins.js";
import { syncSeen, TRUSTED } from "../decide/seen.js";
import type { Ending } from "./release.js";

const MAX_ENTRIES = 1000;
const MAX_CHARACTERS = 1_000_000;
const MAX_KEY_LENGTH = 1000;

type Put = NonNullable<SeenChanges["put"]>;
type Doubts = NonNullable<SeenChanges["doubt"]>;

/** What a schema itself lists: the values in `enum` or `const`, and its properties' names. */
interface Listed {
  values: Set<unknown>;
  names: Set<string>;
}

const listings = new WeakMap<object, Listed>();

export const choicesIn = (schema: object): Set<unknown> => listedIn(schema).values;

function listedIn(schema: object): Listed {
  const known = listings.get(schema);
  if (known) return known;
  const found: Listed = { values: new Set(), names: new Set() };
  const parts = new Set<object>([schema]);
  for (const part of parts) {
    for (const [key, value] of Object.entries(part)) {
      if (key === "const" || (key === "enum" && Array.isArray(value)))
        for (const each of [value].flat()) found.values.add(each);
      if (key === "properties") for (const name of Object.keys(value ?? {})) found.names.add(name);
      if (typeof value === "object" && value !== null) parts.add(value);
    }
  }
  listings.set(schema, found);
  return found;
}

function keysOf(value: unknown): string[] {
  if (typeof value !== "object" || value === null) return [];
  return [...(Array.isArray(value) ? [] : Object.keys(value)), ...Object.values(value).flatMap(keysOf)];
}

/** Whether untrusted content may have chosen what the call looks up. */
export function isSteered(call: Call, { taint, status, signed }: Decided): boolean {
  if (status.request?.status === "approved" && status.request.needs !== "agent") return false;
  // An edit that no person answered for came by a resume, which vouches for nothing.
  if (call.edit) return true;
  if (!taint.source) return false;
  const isTrusted = (value: string): boolean => originOf(taint, value, "any word").trusted;
  const destinations = call.rule.destinationsOf(signed.json);
  if (destinations.length > 0)
    return !destinations.every(({ value, pinned }) => value !== undefined && (pinned || isTrusted(value)));
  const { values: listed, names } = listedIn(call.schema());
  // A map's keys can say whose record to fetch, as in `{ orders: { "E-1": true } }`.
  const keys = Object.values(call.input.json)
    .flatMap(keysOf)
    .filter((key) => !names.has(key));
  // What the schema filled in is not the model's choice.
  const chosen = new Set(
    [...leavesOf(call.input.json), ...keys].filter(
      (value) => typeof value !== "boolean" && value !== null && value !== "" && !listed.has(value),
    ),
  );
  return chosen.size > MAX_ENTRIES || ![...chosen].every((value) => isTrusted(String(value)));
}

/** Names one attempt at a call. What it has put in doubt, only it can restore. */
const attemptName = ({ task, tool }: Call, attempt: number): string =>
  sha256(JSON.stringify([task, tool, attempt]));

/** A key that is a secret is stored as its mask, under which no rule finds it. */
function storedKey<Key extends string | undefined>({ secrets }: Call, key: Key): Key {
  return (key && secrets.redactor.text(key).slice(0, MAX_KEY_LENGTH)) as Key;
}

/** A side effect puts its records in doubt before it starts, so that a crash cannot leave a stale one standing. */
export function doubtsOf(call: Call, { signed }: Decided, attempt: number): SeenChanges | undefined {
  if (call.rule.remember.length === 0 || !hasSideEffect(call)) return undefined;
  const doubt = call.rule.remember.map(({ kind, keyOf }) => ({
    kind,
    key: storedKey(call, keyOf(signed.json)),
  }));
  return { by: attemptName(call, attempt), doubt };
}

/** Also for an outcome that is unknown: a look-up beside the call may have seen the world before its effect. */
export async function doubtAgain(call: Call, decided: Decided, attempt: number): Promise<void> {
  const doubts = doubtsOf(call, decided, attempt);
  if (doubts) await syncSeen(call, doubts);
}

export function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

const sizeOf = (put: Put): number => put.reduce((sum, { key, value }) => sum + key.length + value.length, 0);

/** A record that cannot be kept must not leave an older one in its place. */
function recordsIn(call: Call, { signed }: Decided, result: unknown): { put: Put; doubt: Doubts } {
  const [put, doubt]: [Put, Doubts] = [[], []];
  for (const { kind, keyOf, recordsIn } of call.rule.remember) {
    try {
      const records = recordsIn(signed.json, result).map(([key, record]) => ({
        kind,
        key: storedKey(call, key),
        value: JSON.stringify(record),
      }));
      if (put.length + records.length > MAX_ENTRIES || sizeOf([...put, ...records]) > MAX_CHARACTERS)
        throw new RangeError();
      put.push(...records);
    } catch {
      doubt.push({ kind, key: storedKey(call, keyOf(signed.json)) });
    }
  }
  return { put, doubt };
}

function trustedIn({ rule, tool, input }: Call, { taint }: Decided, result: unknown): Put {
  const isEcho = echoTest(input.json);
  return rule.trustedFields
    .flatMap((field) => {
      const value = JSON.stringify(`the field ${field} of the result of ${tool}`);
      return valuesAt(result, field.split(".")).map((key) => ({ kind: TRUSTED, key, value }));
    })
    .filter(({ key }) => key.length <= MAX_KEY_LENGTH && !taint.seen.originOf(key) && !isEcho(key))
    .slice(0, MAX_ENTRIES);
}

/** `text` gives all that the tool said, before it was masked or cut. `attempt` is that of the call's claim. */
export async function remember(
  call: Call,
  decided: Decided,
  { outcome, state }: Pick<Ending, "outcome" | "state">,
  attempt: number,
  text: () => string,
): Promise<void> {
  const { rule, secrets } = call;
  if (rule.remember.length + rule.trustedFields.length === 0 || outcome === "replayed") return;
  if (state === "unknown") return doubtAgain(call, decided, attempt);
  const restore = doubtsOf(call, decided, attempt) !== undefined;
  const result =
    outcome === "ran" || outcome === "cached" ? secrets.redactor.deep(parsed(text())) : undefined;
  const { put, doubt } = outcome === "ran" ? recordsIn(call, decided, result) : { put: [], doubt: [] };
  if (
    result !== undefined &&
    rule.trustedFields.length > 0 &&
    !decided.taint.carries &&
    !isSteered(call, decided)
  )
    put.push(...trustedIn(call, decided, result));
  if (!restore && put.length + doubt.length === 0) return;
  const readAt = hasSideEffect(call) ? undefined : (decided.status.seenAt ?? 0);
  await syncSeen(call, { by: attemptName(call, attempt), restore, doubt, put, readAt });
}
