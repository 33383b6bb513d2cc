import { messageOf } from "../../errors.js";
import { argumentValues, ownValue, withoutOptionalMark } from "../../verify/arguments.js";
import { type KeyPath, Problem } from "../load/problem.js";
import { recipientRole, wordSet, wordsIn } from "../recipients.js";
import type { Condition, Conditions, Tests, ToolPolicy } from "../types.js";
import { withDeadline } from "./deadline.js";
import { anyOf, globMatcher, type Matcher, patternMatcher, recipientMatcher } from "./match.js";

/** Undefined is a value of the wrong type: it fails, and `not` leaves it failing. */
type Test = (item: unknown, list?: readonly unknown[]) => boolean | undefined;

export interface Check {
  /** Only `true` passes. A function may give anything, or throw. */
  test(args: unknown): unknown;
  isFunction: boolean;
  /** '"amount" must be a number, at most 100' */
  requirement: string;
}

export type ArgumentRoles = Pick<ToolPolicy, "destinations" | "paths" | "urls" | "command">;
type GlobCompiler = (globs: readonly string[]) => Matcher;

const FILE_WORDS = wordSet("path filepath file filename dir directory folder attachment");
const PLACE_WORDS = wordSet("host hostname domain account wallet url");
const ADDRESS_GLOB = /^[^/\s@]*@(?!\dx\.)[^/\s]+$|^\+\d|^https?:\/\//;
const FILE_GLOB = /\/|^\*+\.[\w{},]+$/;
const MAX_VALUES_SHOWN = 20;
const MAX_UNWATCHED_ITEMS = 4;

function rangeTest(min = -Number.MAX_VALUE, max = Number.MAX_VALUE): Test {
  return (item) => (Number.isFinite(item) ? (item as number) >= min && (item as number) <= max : undefined);
}

function oneOfTest(values: readonly unknown[]): Test {
  const listed = new Set(values);
  const types = new Set(values.filter((value) => value !== null).map((value) => typeof value));
  const onlyNull = types.size === 0;
  return (item) => {
    if (listed.has(item)) return true;
    const comparable = onlyNull ? item !== undefined : types.has(typeof item);
    return comparable && !Number.isNaN(item) ? false : undefined;
  };
}

function textTest(compile: () => Matcher, keyPath: KeyPath): Test {
  let matches: Matcher;
  try {
    matches = compile();
  } catch (error) {
    throw new Problem(keyPath, messageOf(error));
  }
  return (item) => (typeof item === "string" ? matches(item) : undefined);
}

/** Whether globs on this argument are about who receives something. A file's name may hold commas and spaces. */
function namesRecipients(name: string, globs: readonly string[], tool: ArgumentRoles): boolean {
  const bare = (listed: string): string => withoutOptionalMark(listed).replace(/\.\*$/, "");
  const isIn = (names: readonly string[] = []): boolean => names.map(bare).includes(bare(name));
  const key = bare(name).split(".").at(-1) ?? "";
  const last = wordsIn(key).findLast((word) => word !== "id" && word !== "number") ?? "";
  if (isIn(tool.paths) || isIn(tool.urls) || tool.command === name || FILE_WORDS.has(last)) return false;
  if (globs.some((glob) => /^\*+$/.test(glob))) return false;
  if (isIn(tool.destinations) || PLACE_WORDS.has(last) || globs.some((glob) => ADDRESS_GLOB.test(glob)))
    return true;
  const role = recipientRole(key);
  // `to` is also where a file is moved.
  return role === "address" || (role === "receiver" && !globs.every((glob) => FILE_GLOB.test(glob)));
}

/** A positive `max` alone starts at 0. Under `not` it does not, or negative numbers would begin to pass. */
function lowest({ min, max = 0 }: Tests, negated: boolean): number | undefined {
  return min ?? (max > 0 && !negated ? 0 : undefined);
}

function lengthTest(max: number): Test {
  return (item, list) => {
    if (list) return list.length <= max;
    if (typeof item !== "string") return undefined;
    // A character is one or two UTF-16 units, so only lengths in between need counting.
    return item.length <= max || (item.length <= 2 * max && [...item].length <= max);
  };
}

function negation(test: Test): Test {
  return (item, list) => {
    const result = test(item, list);
    return result === undefined ? undefined : !result;
  };
}

function both(first: Test, second: Test): Test {
  return (item, list) => {
    const result = first(item, list);
    if (result === undefined) return undefined;
    const other = second(item, list);
    return other && result;
  };
}

function compileTests(tests: Tests, keyPath: KeyPath, compileGlobs: GlobCompiler, negated = false): Test {
  const { min, max, oneOf, glob, pattern, maxLength, not } = tests;
  const numeric = min !== undefined || max !== undefined;
  if (min !== undefined && max !== undefined && min > max) {
    throw new Problem(keyPath, `min (${min}) is above max (${max}), so no value passes. Swap them.`);
  }
  if (numeric && (glob || pattern)) {
    throw new Problem(keyPath, "min and max test numbers, but glob and pattern test text. Keep one kind.");
  }
  const parts = [
    numeric && rangeTest(lowest(tests, negated), max),
    oneOf && oneOfTest(oneOf),
    maxLength !== undefined && lengthTest(maxLength),
    glob && textTest(() => compileGlobs([glob].flat()), [...keyPath, "glob"]),
    pattern && textTest(() => patternMatcher(pattern), [...keyPath, "pattern"]),
    not && negation(compileTests(not, [...keyPath, "not"], compileGlobs, !negated)),
  ].filter((part) => typeof part === "function");
  if (parts.length === 0)
    throw new Problem(keyPath, "the condition is empty. Add a test, such as max or oneOf.");
  return parts.reduce(both);
}

function listed(values: readonly unknown[]): string {
  const shown = values.slice(0, MAX_VALUES_SHOWN).map((value) => JSON.stringify(value));
  return shown.join(", ") + (values.length > shown.length ? ` and ${values.length - shown.length} more` : "");
}

function describe(tests: Tests, negated = false): string {
  const { min, max, oneOf, glob, pattern, maxLength, not } = tests;
  const phrases = [
    min !== undefined && `a number of at least ${min}`,
    max !== undefined && `${min === undefined ? "a number of " : ""}at most ${max}`,
    lowest(tests, negated) !== min && "not negative",
    oneOf && `one of ${listed(oneOf)}`,
    glob && `text matching ${listed([glob].flat())}`,
    pattern && `text matching /${pattern}/ in full`,
    maxLength !== undefined && `at most ${maxLength} long`,
    not && `not (${describe(not, !negated)})`,
  ];
  return phrases.filter(Boolean).join(" and ");
}

function valueTest(
  condition: Condition,
  keyPath: KeyPath,
  compileGlobs: GlobCompiler,
): (value: unknown, args: unknown) => unknown {
  if (typeof condition === "function") {
    return (value, args) => value !== undefined && condition(value, args);
  }
  const test = compileTests(condition, keyPath, compileGlobs);
  // To many tools an empty list means "all", so it passes only a condition on nothing but its length.
  const emptyPasses = Object.keys(condition).join() === "maxLength";
  return (value) => {
    if (!Array.isArray(value)) return test(value) === true;
    for (const item of value) if (test(item, value) !== true) return false;
    return value.length > 0 || emptyPasses;
  };
}

function matchesText({ glob, pattern, not }: Tests): boolean {
  return Boolean(glob || pattern || (not && matchesText(not)));
}

function argumentTest(
  name: string,
  condition: Condition,
  keyPath: KeyPath,
  tool: ArgumentRoles,
): Check["test"] {
  const accepts = valueTest(condition, keyPath, (globs) =>
    namesRecipients(name, globs, tool) ? recipientMatcher(globs) : anyOf(globs.map(globMatcher)),
  );
  const canBeSlow = typeof condition !== "function" && matchesText(condition);
  const firstFailure = (values: unknown[], args: unknown): unknown => {
    for (const value of values) {
      const result = accepts(value, args);
      if (result !== true) return result;
    }
    return true;
  };
  // One deadline for the lot, or a long list would multiply the time allowed for each match.
  const acceptsAll = (values: unknown[], args: unknown): unknown =>
    canBeSlow && values.flat().length > MAX_UNWATCHED_ITEMS
      ? withDeadline(() => firstFailure(values, args)) === true
      : firstFailure(values, args);
  if (name.includes(".")) return (args) => acceptsAll(argumentValues(args, name), args);
  return (args) => {
    const value = ownValue(args, name);
    return canBeSlow && Array.isArray(value) ? acceptsAll([value], args) : accepts(value, args);
  };
}

function compileCheck(name: string, condition: Condition, keyPath: KeyPath, tool: ArgumentRoles): Check {
  const wanted = typeof condition === "function" ? "accepted by the policy's own check" : describe(condition);
  return {
    test: argumentTest(name, condition, keyPath, tool),
    isFunction: typeof condition === "function",
    requirement: `"${name}" must be ${wanted}`,
  };
}

export function compileConditions(
  conditions: Conditions | undefined,
  keyPath: KeyPath,
  tool: ArgumentRoles,
): Check[] {
  if (conditions === undefined) return [];
  if (typeof conditions === "function") {
    const requirement = "the arguments must be accepted by the policy's own check";
    return [{ test: (args) => conditions(args), isFunction: true, requirement }];
  }
  const entries = Object.entries(conditions);
  if (entries.length === 0) throw new Problem(keyPath, "it has no conditions. Add one, or remove it.");
  return entries.map(([name, condition]) => compileCheck(name, condition, [...keyPath, name], tool));
}
