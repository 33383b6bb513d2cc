import { isRecord, ownValue } from "../../verify/arguments.js";
import { referencesIn } from "./references.js";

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

function itemOf({ prefixItems, items, additionalItems, unevaluatedItems }: Schema, index: number): Member {
  const item = Array.isArray(items)
    ? (items[index] ?? additionalItems)
    : (asList(prefixItems)[index] ?? items);
  // An item too many is for the validator to refuse.
  return (item ?? unevaluatedItems) || UNSPECIFIED;
}

function once<T>(compute: (key: string) => T): (key: string) => T {
  const results = new Map<string, T>();
  return (key) => {
    if (!results.has(key)) results.set(key, compute(key));
    return results.get(key) as T;
  };
}

function compileRegex(source: string): RegExp | undefined {
  for (const flags of ["u", ""]) {
    try {
      return new RegExp(source, flags);
    } catch {
      // Unicode mode refuses needless escapes, such as `\\_`.
    }
  }
  return undefined;
}

/** Whether a value of the schema can be an object, or a list. */
function canBe(needed: "object" | "array", schema: Schema): boolean {
  const { type, not } = schema;
  if (type !== undefined) return type === needed || asList(type).includes(needed);
  // How zod writes `undefined` and `never`.
  if (not === true || (isRecord(not) && Object.keys(not).length === 0)) return false;
  const values = "const" in schema ? [schema.const] : schema.enum;
  return !Array.isArray(values) || values.some((value) => typeof value === "object" && value !== null);
}

const dependenciesOf = ({ dependencies, dependentRequired, dependentSchemas }: Schema): [string, unknown][] =>
  [dependencies, dependentRequired, dependentSchemas].flatMap((map) => Object.entries(map ?? {}));

/** A schema may ask for a property that it does not describe. */
function asksFor(schema: Schema, name: string): boolean {
  if (asList(schema.required).includes(name)) return true;
  return dependenciesOf(schema).some(([key, needs]) => key === name || asList(needs).includes(name));
}

/** Says that a property exists, and leaves what it holds to any other part that describes it. */
const NAMED = {};

function compile(root: object): MemberLookup {
  const regexOf = once(compileRegex);
  const references = referencesIn(root);

  function propertyOf(schema: Schema, name: string, top: boolean): Member {
    const listed = ownValue(schema.properties, name);
    const matched = Object.entries(schema.patternProperties ?? {})
      .filter(([source]) => regexOf(source)?.test(name))
      .map(([, part]) => part);
    const described = listed === undefined ? matched : [listed, ...matched];
    if (described.length > 0) return described.includes(false) ? UNDECLARED : allOf(described);
    const extras = schema.additionalProperties ?? schema.unevaluatedProperties;
    if (extras !== undefined) return extras || UNDECLARED;
    if (schema.propertyNames || asksFor(schema, name)) return NAMED;
    if (!isRecord(schema.properties)) return UNSPECIFIED;
    // Empty `properties` are how a tool says that it takes nothing, but how an argument says that it takes anything.
    return top || Object.keys(schema.properties).length > 0 ? UNDECLARED : UNSPECIFIED;
  }

  function memberOf(schema: unknown, key: Key, top: boolean, seen?: Map<unknown, Member>): Member {
    if (schema === false) return OTHER_TYPE;
    if (!isRecord(schema)) return UNSPECIFIED;
    if (!canBe(typeof key === "number" ? "array" : "object", schema)) return OTHER_TYPE;
    const own = typeof key === "number" ? itemOf(schema, key) : propertyOf(schema, key, top);
    const targets = references.get(schema);
    const depends = schema.dependencies || schema.dependentSchemas;
    if (!(targets || depends || schema.allOf || schema.anyOf || schema.oneOf || "if" in schema)) return own;

    // Each schema is worked out once, which ends cycles and keeps nested unions from multiplying.
    const results = seen ?? new Map<unknown, Member>();
    if (results.has(schema)) return results.get(schema);
    results.set(schema, UNSPECIFIED);
    const within = (schemas: unknown): Member[] =>
      asList(schemas).map((part) => memberOf(part, key, top, results));
    // A part that applies only sometimes can declare a member, but does not close the object.
    const sometimes = [
      schema.if,
      schema.then,
      schema.else,
      ...dependenciesOf(schema).map(([, part]) => part),
    ];
    const member = allOf([
      own,
      ...within(targets),
      ...within(schema.allOf),
      anyOf(within(schema.anyOf)),
      anyOf(within(schema.oneOf)),
      anyOf(schemasAmong(within(sometimes))),
      anyOf(within([schema.then, schema.else])),
    ]);
    results.set(schema, member);
    return member;
  }

  return (schema, key) => memberOf(schema, key, schema === root);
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
