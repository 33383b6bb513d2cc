// What observe mode logs for `policy learn`: where each argument's value came from, and which fields of a result held
// free text. No value is logged. A field is named only once an argument has come from it, and is otherwise a keyed hash.
import { createHmac } from "node:crypto";
import { type Flow, namedLeaves, type Source, type ValueFlow } from "../../policy/logged-call.js";
import { type Signer, secretOf } from "../../store/key-file.js";
import { isRecord } from "../../verify/arguments.js";
import type { Call } from "../call.js";
import type { Decided } from "../decide/decide.js";
import { echoTest, findValue } from "../decide/origins.js";
import { choicesIn, parsed } from "../result/remember.js";

const MAX_VALUES = 100;
const MAX_SOURCES = 50;
const MAX_FREE_TEXT = 200;
const MAX_DEPTH = 10;
const MAX_NAME = 256;
/** How far back a value is looked for. */
const MAX_ENTRIES = 400;
const MAX_CHARACTERS = 2_000_000;

/** An id, an address or a date, or an account or phone number in groups. All else is free text. */
const TOKEN = /^(?:[\w@#+.:/=~%|-]{0,200}|(?:[A-Z]{2}\d\d|[+(\d])[\dA-Z ().-]{3,40})$/;
/** Any other key is taken for data, such as an id, a date or somebody's name. */
const FIELD_NAME = /^(?=.{1,40}$)[_$]?[A-Za-z]+(?:[_/-][A-Za-z]+)*_?\d?$/;

interface Step {
  key: string;
  /** False for a key that may be data, beside keys that are not. */
  isName: boolean;
}

const ANY: Step = { key: "*", isName: true };

function isData(key: string, value: unknown): boolean {
  return !FIELD_NAME.test(key) || (isRecord(value) && Object.values(value).includes(key));
}

/** Visits each text and number under its path, as `trustedFields` would write it. */
function walk(
  value: unknown,
  visit: (leaf: string, path: Step[]) => void,
  path: Step[] = [],
  depth = 0,
): void {
  // Nothing deeper can be a source, so nothing deeper is trusted.
  if (path.length > MAX_DEPTH || depth > 4 * MAX_DEPTH) return;
  if (typeof value === "string" || typeof value === "number") visit(String(value), path);
  else if (Array.isArray(value)) {
    for (const item of value) {
      const isBare = path.length === 0 && typeof item !== "object";
      walk(item, visit, isBare ? [ANY] : path, depth + 1);
    }
  } else if (isRecord(value)) {
    const entries = Object.entries(value);
    const isMap = entries.filter(([key, item]) => isData(key, item)).length > entries.length / 2;
    for (const [key, item] of entries)
      walk(item, visit, [...path, isMap ? ANY : { key, isName: !isData(key, item) }], depth + 1);
  }
}

const keys = new WeakMap<Signer, string>();

function idOf({ authority: { signer } }: Call, path: Step[]): string {
  const secret = keys.get(signer) ?? secretOf(signer, "fields");
  keys.set(signer, secret);
  const hashed = (key: string): string =>
    createHmac("sha256", secret).update(key).digest("base64url").slice(0, 8);
  return path.map((step) => (step === ANY ? "*" : hashed(step.key))).join(".");
}

const fieldOf = (path: Step[]): string => path.map(({ key }) => key).join(".");

function freeTextIn(call: Call, text: string): string[] {
  const paths = new Map<string, Step[]>();
  walk(parsed(text), (leaf, path) => {
    if (paths.size <= MAX_FREE_TEXT && !TOKEN.test(leaf)) paths.set(fieldOf(path), path);
  });
  return paths.size > MAX_FREE_TEXT ? ["**"] : Array.from(paths.values(), (path) => idOf(call, path));
}

/** For each of `values`, the fields of earlier results that held it, and did not just repeat their own call. */
function sourcesOf(call: Call, values: ReadonlySet<string>): Map<string, Map<string, Source>> {
  const { transcript, secrets } = call;
  const entries = transcript.entries().slice(Math.max(0, transcript.seen - MAX_ENTRIES), transcript.seen);
  const found = new Map<string, Map<string, Source>>();
  let room = MAX_CHARACTERS;
  for (const [at, entry] of [...entries.entries()].reverse()) {
    if (entry.author !== "tool" || entry.failed || entry.label === "neutral") continue;
    const { tool, body, callId } = entry;
    if (!tool || tool.length > MAX_NAME || !tool.isWellFormed()) continue;
    const { text } = body;
    room -= text.length;
    if (room < 0) break;
    const asker = entries.slice(0, at).findLast((each) => each.author === "model");
    const isEcho = echoTest(asker?.calls.find(({ id }) => id === callId)?.args ?? {});
    walk(parsed(text), (leaf, path) => {
      if (!values.has(leaf) || !path.every(({ isName }) => isName) || isEcho(leaf)) return;
      const field = fieldOf(path);
      const sources = found.get(leaf) ?? new Map<string, Source>();
      const name = JSON.stringify([tool, field]);
      if (!sources.has(name) && secrets.redactor.text(field) === field)
        found.set(leaf, sources.set(name, { tool, field, id: idOf(call, path) }));
    });
  }
  return found;
}

function givenAs({ taint }: Decided, value: unknown): ValueFlow["given"] {
  const text = String(value);
  if (text === taint.call.user?.id) return "self";
  for (const [counts, given] of [
    ["names", "name"],
    ["any word", "word"],
  ] as const) {
    for (let link: typeof taint | undefined = taint; link; link = link.caller) {
      const origin = findValue(link.call, text, counts);
      // What the policy in force trusts, the learned one may not.
      if (origin?.trusted && !origin.place.startsWith("the trusted result")) return given;
    }
  }
  return choicesIn(taint.call.schema()).has(value) ? "choice" : undefined;
}

function flowOf(call: Call, decided: Decided): Flow {
  const { json } = decided.given;
  const isLoggable = (name: string): boolean =>
    name.length <= MAX_NAME && name.isWellFormed() && call.secrets.redactor.text(name) === name;
  const leaves = namedLeaves(json)
    .filter(
      ([, value]) =>
        typeof value === "number" || (typeof value === "string" && value && value.length <= MAX_NAME),
    )
    .slice(0, MAX_VALUES)
    .filter(([argument]) => isLoggable(argument));
  const found = sourcesOf(call, new Set(leaves.map(([, value]) => String(value))));
  const sources = [...new Map([...found.values()].flatMap((each) => [...each]))].slice(0, MAX_SOURCES);
  const destinations = new Set(
    call.rule.destinationsOf(json).flatMap(({ argument, value }) => (value ? argument : [])),
  );
  return {
    values: leaves.map(([argument, value]) => {
      const given = givenAs(decided, value);
      const from = sources.flatMap(([name], index) => (found.get(String(value))?.has(name) ? index : []));
      return { argument, from, ...(given && { given }) };
    }),
    sources: sources.map(([, source]) => source),
    hasUser: call.user !== undefined,
    destinations: [...destinations].filter(isLoggable).slice(0, MAX_VALUES),
  };
}

/** Notes the call's flow in its record, and has its result's free text noted when there is one. */
export function withFlow(call: Call, decided: Decided): Decided {
  const flow = flowOf(call, decided);
  call.draft.note({ flow });
  return {
    ...decided,
    onResult: (text) => call.draft.note({ flow: { ...flow, freeText: freeTextIn(call, text) } }),
  };
}
