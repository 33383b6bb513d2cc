import { EACH, isRecord } from "../../verify/arguments.js";
import type { Rule } from "../rule.js";
import { type Key, memberLookup, OTHER_TYPE, UNDECLARED, UNSPECIFIED } from "./members.js";

const MAX_DEPTH = 128;
const MAX_REPORTED = 100;
const MAX_LISTS_IN_LISTS = 8;

function pathTo(parent: string, key: Key): string {
  if (typeof key === "number") return `${parent}[${key}]`;
  return parent ? `${parent}.${key}` : key;
}

/**
 * The paths, such as "items[0].note", of the first 100 arguments that a tool's JSON Schema does not
 * declare. A value nested too deep to check is reported too.
 */
export function findUndeclared(jsonSchema: unknown, args: unknown): string[] {
  if (!isRecord(jsonSchema)) return [];
  const memberOf = memberLookup(jsonSchema);
  const found: string[] = [];

  function visit(schema: unknown, value: unknown, path: string, depth: number): void {
    if (!isRecord(schema) || typeof value !== "object" || value === null) return;
    for (const [key, child] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
      if (found.length >= MAX_REPORTED) return;
      if (child === undefined) continue;
      const member = memberOf(schema, key);
      if (member === UNDECLARED || depth >= MAX_DEPTH) found.push(pathTo(path, key));
      else if (typeof child === "object") visit(member, child, pathTo(path, key), depth + 1);
    }
  }

  visit(jsonSchema, args, "", 0);
  return found;
}

/** The argument names in a rule that the tool's JSON Schema cannot have: typos that would check nothing. */
export function misnamedArguments(rule: Rule, jsonSchema: unknown): string[] {
  if (!isRecord(jsonSchema)) return [];
  const memberOf = memberLookup(jsonSchema);

  function canHave(schema: unknown, steps: string[], lists = 0): boolean {
    const [step, ...rest] = steps;
    if (step === undefined) return true;
    if (schema === UNDECLARED || schema === OTHER_TYPE) return false;
    const has = (key: Key, after: string[]): boolean => {
      const member = memberOf(schema, key);
      return member !== UNDECLARED && member !== OTHER_TYPE && canHave(member, after);
    };
    if (step === EACH) return has(0, rest);
    if (has(step, rest) || (rest.length > 0 && typeof memberOf(schema, steps.join(".")) !== "symbol"))
      return true;
    const item = memberOf(schema, 0);
    // Properties with no `type` beside them still describe an object, not a list of anything.
    if (item === UNSPECIFIED) return memberOf(schema, step) === OTHER_TYPE;
    return lists < MAX_LISTS_IN_LISTS && canHave(item, steps, lists + 1);
  }

  return rule.argumentNames.filter((name) => !canHave(jsonSchema, name.split(".")));
}
