import { unescape as percentDecode } from "node:querystring";
import { isRecord, ownValue } from "../../verify/arguments.js";

/** A property's name or an item's index. */
export type Key = string | number;

/** The schema says nothing about the member, as in a free-form object. */
export const UNSPECIFIED = Symbol("unspecified");
/** The schema lists its properties, and this is not one of them. */
export const UNDECLARED = Symbol("undeclared");
/** The schema's type has no such members: a string has no properties, and an object no items. */
export const OTHER_TYPE = Symbol("other type");

/** The member's own schema, or one of the symbols above. */
export type Member = unknown;
export type MemberLookup = (schema: unknown, key: Key) => Member;

type Schema = Record<string, unknown>;

const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const schemasAmong = (members: Member[]): unknown[] =>
  [...new Set(members)].filter((m) => typeof m !== "symbol");

function allOf(members: Member[]): Member {
  if (members.includes(OTHER_TYPE)) return OTHER_TYPE;
  const schemas = schemasAmong(members);
  if (schemas.length > 0) return schemas.length === 1 ? schemas[0] : { allOf: schemas };
  return members.includes(UNDECLARED) ? UNDECLARED : UNSPECIFIED;
}

function anyOf(members: Member[]): Member {
  const schemas = schemasAmong(members);
  if (members.length === 0 || members.includes(UNSPECIFIED)) return schemas.length > 0 ? true : UNSPECIFIED;
  if (schemas.length > 0) return schemas.length === 1 ? schemas[0] : { anyOf: schemas };
  return members.includes(UNDECLARED) ? UNDECLARED : OTHER_TYPE;
}

function itemOf({ prefixItems, items, additionalItems }: Schema, index: number): Member {
  if (Array.isArray(items)) return items[index] ?? additionalItems ?? UNSPECIFIED;
  return asList(prefixItems)[index] ?? items ?? UNSPECIFIED;
}

function once<T>(compute: (key: string) => T): (key: string) => T {
  const results = new Map<string, T>();
  return (key) => {
    if (!results.has(key)) results.set(key, compute(key));
    return results.get(key) as T;
  };
}

function compileRegex(source: string): RegExp | undefined {
  try {
    return new RegExp(source, source.includes("\\p{") ? "u" : "");
  } catch {
    return undefined;
  }
}

/** A reference to another document gives undefined, which declares nothing and forbids nothing. */
function followPointer(root: unknown, reference: string): unknown {
  if (!/^#(\/|$)/.test(reference)) return undefined;
  const steps = reference
    .split("/")
    .slice(1)
    .map((step) => percentDecode(step).replaceAll("~1", "/").replaceAll("~0", "~"));
  return steps.reduce(
    (node, step) => (Array.isArray(node) ? node[Number(step)] : ownValue(node, step)),
    root,
  );
}

function compile(root: object): MemberLookup {
  const regexOf = once(compileRegex);
  const targetOf = once((reference) => followPointer(root, reference));

  function propertyOf(schema: Schema, name: string): Member {
    const listed = ownValue(schema.properties, name);
    if (listed !== undefined) return listed === false ? UNDECLARED : listed;
    for (const [source, matched] of Object.entries(schema.patternProperties ?? {})) {
      if (regexOf(source)?.test(name)) return matched;
    }
    const extras = schema.additionalProperties ?? schema.unevaluatedProperties;
    return extras || (schema.properties || extras === false ? UNDECLARED : UNSPECIFIED);
  }

  function memberOf(schema: unknown, key: Key, seen?: Map<unknown, Member>): Member {
    if (!isRecord(schema)) return UNSPECIFIED;
    const { type, $ref } = schema;
    const needed = typeof key === "number" ? "array" : "object";
    if (type !== undefined && type !== needed && !asList(type).includes(needed)) return OTHER_TYPE;
    if (type === undefined && schema.const !== undefined && typeof schema.const !== "object")
      return OTHER_TYPE;
    const own = typeof key === "number" ? itemOf(schema, key) : propertyOf(schema, key);
    if (!($ref || schema.allOf || schema.anyOf || schema.oneOf || schema.if)) return own;

    // Each schema is worked out once, which ends cycles and keeps nested unions from multiplying.
    const results = seen ?? new Map<unknown, Member>();
    if (results.has(schema)) return results.get(schema);
    results.set(schema, UNSPECIFIED);
    const within = (schemas: unknown): Member[] =>
      asList(schemas).map((part) => memberOf(part, key, results));
    const member = allOf([
      own,
      ...within(typeof $ref === "string" && [targetOf($ref)]),
      ...within(schema.allOf),
      anyOf(within(schema.anyOf)),
      anyOf(within(schema.oneOf)),
      anyOf(within([schema.then, schema.else])),
    ]);
    results.set(schema, member);
    return member;
  }

  return memberOf;
}

const lookups = new WeakMap<object, MemberLookup>();

/** Answers what a part of the JSON Schema `root` says about one property or item. */
export function memberLookup(root: object): MemberLookup {
  let lookup = lookups.get(root);
  if (!lookup) {
    lookup = compile(root);
    lookups.set(root, lookup);
  }
  return lookup;
}
