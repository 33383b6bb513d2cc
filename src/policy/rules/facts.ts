// What a rule may read beside the arguments, in the form that a function or an expression takes it.
import { isRecord } from "../../verify/arguments.js";
import type { Seen, User } from "../types.js";

/** One step of a decision, for those who ask why. */
export interface RuleResult {
  /** `allow`, `autoApprove` or `rules[2]`. */
  rule: string;
  requirement: string;
  passed: boolean;
  /** What it threw, or gave in place of `true` or `false`. */
  cause?: string;
}

/** `true`, `false`, or why the rule gave neither. */
export type Answer = boolean | string;

export interface Facts {
  user?: User;
  /** A kind may also be a `Map`, in which a key is always text. */
  seen?: Readonly<Record<string, Seen[string] | ReadonlyMap<string, unknown>>>;
  now?: Date;
  /** Whether the tool's schema has an argument, by its dotted name. Left out, a function may read any. */
  declares?(name: string): boolean;
  /** Leaves `rules` out, for a first look at a call before its facts are known. */
  skipsRules?: boolean;
  /** Each function's answer, so that it runs once. With this, one that is async is awaited: see `decideAwaiting`. */
  answers?: Map<object, Answer | Promise<Answer>>;
  /** Gets every rule's result. None is then skipped. */
  results?: RuleResult[];
}

export const NO_FACTS: Facts = Object.freeze({});
const NO_RECORDS = Object.freeze({});
/** What `await`, JSON and loggers look for on any object. */
const PROBED = new Set(["then", "toJSON", "asymmetricMatch", "$$typeof", "nodeType"]);

/** A copy of the arguments on which reading a misspelt name throws, where it would give `undefined`. */
export function strictArguments(value: unknown, declares: Facts["declares"], path = ""): unknown {
  if (!declares) return value;
  if (Array.isArray(value)) return value.map((item) => strictArguments(item, declares, path));
  // A schema may have made something else, such as a Date.
  if (!isRecord(value) || Object.getPrototypeOf(Object.getPrototypeOf(value) ?? Object.prototype) !== null)
    return value;
  const missing = new Proxy(Object.prototype, {
    get(prototype, key, receiver) {
      if (typeof key !== "string" || key in prototype || PROBED.has(key) || declares(path + key))
        return Reflect.get(prototype, key, receiver);
      throw new Error(`The tool has no argument "${path}${key}".`);
    },
  });
  const entries = Object.entries(value).map(([key, item]) => [
    key,
    strictArguments(item, declares, `${path}${key}.`),
  ]);
  return Object.setPrototypeOf(Object.fromEntries(entries), missing);
}

/** For an expression: each of `kinds`, empty if nothing of it is remembered. */
export function kindsIn({ seen = NO_RECORDS }: Facts, kinds: readonly string[]): object {
  for (const kind of kinds) {
    if (!Object.hasOwn(seen, kind))
      return { ...Object.fromEntries(kinds.map((each) => [each, NO_RECORDS])), ...seen };
  }
  return seen;
}

function asObject(records: ReadonlyMap<string, unknown>): Seen[string] {
  const has = (key: string | symbol): key is string => typeof key === "string" && records.has(key);
  return new Proxy(NO_PROTOTYPE, {
    get: (_, key) => (has(key) ? records.get(key) : undefined),
    has: (_, key) => has(key),
    set: () => false,
    ownKeys: () => [...records.keys()],
    getOwnPropertyDescriptor: (_, key) =>
      has(key) ? { value: records.get(key), enumerable: true, configurable: true } : undefined,
  });
}

const NO_PROTOTYPE = Object.create(null);

/** For a function: plain objects, with nothing copied. */
export function seenAsObjects({ seen = NO_RECORDS }: Facts): Seen {
  return new Proxy({ ...seen } as Seen, {
    get(kinds, kind) {
      const records = Object.hasOwn(kinds, kind) ? kinds[kind as string] : NO_RECORDS;
      return records instanceof Map ? asObject(records) : records;
    },
  });
}
