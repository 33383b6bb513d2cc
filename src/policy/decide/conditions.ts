import { messageOf } from "../../errors.js";
import { argumentValues, ownValue, withoutOptionalMark } from "../../verify/arguments.js";
import { type KeyPath, Problem } from "../load/problem.js";
import { recipientRole, wordSet, wordsIn } from "../recipients.js";
import type { Condition, Conditions, Tests, ToolPolicy } from "../types.js";
import { withDeadline } from "./deadline.js";
import { anyOf, globMatcher, type Matcher, patternMatcher, recipientMatcher } from "./match.js";

/** Undefined is a value of the wrong type: it fails, and `not` leaves it failing. */
type Outcome = boolean | undefined;

/**
 * A condition's tests, as data for `passes`. A closure for each test would be simpler, but a decision would then
 * spend most of its time in calls that V8 cannot inline.
 */
interface CompiledTests {
  /** Most conditions are a range or a list and nothing else. */
  sole: "range" | "oneOf" | undefined;
  min: number | undefined;
  max: number | undefined;
  /** A short list is quicker to search than a set. */
  oneOf: readonly unknown[] | Set<unknown> | undefined;
  /** The types in `oneOf`, but for null's. */
  types: readonly string[];
  maxLength: number | undefined;
  glob: Matcher | undefined;
  pattern: Matcher | undefined;
  not: CompiledTests | undefined;
}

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
const MAX_SHORT_LIST = 8;
const MAX_UNWATCHED_ITEMS = 4;

function compileMatcher(compile: () => Matcher, keyPath: KeyPath): Matcher {
  try {
    return compile();
  } catch (error) {
    throw new Problem(keyPath, messageOf(error));
  }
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

function isInRange(item: unknown, min: number | undefined, max: number | undefined): Outcome {
  if (typeof item !== "number" || !Number.isFinite(item)) return undefined;
  return (min === undefined || item >= min) && (max === undefined || item <= max);
}

function isListed(
  item: unknown,
  listed: readonly unknown[] | Set<unknown>,
  types: readonly string[],
): Outcome {
  if (Array.isArray(listed) ? listed.some((value) => value === item) : (listed as Set<unknown>).has(item))
    return true;
  const comparable = types.length === 0 ? item !== undefined : types.some((type) => type === typeof item);
  return comparable && !Number.isNaN(item) ? false : undefined;
}

function isWithinLength(item: unknown, list: readonly unknown[] | undefined, max: number): Outcome {
  if (list) return list.length <= max;
  if (typeof item !== "string") return undefined;
  // A character is one or two UTF-16 units, so only lengths in between need counting.
  return item.length <= max || (item.length <= 2 * max && [...item].length <= max);
}

const textMatches = (item: unknown, matches: Matcher): Outcome =>
  typeof item === "string" ? matches(item) : undefined;
const inverse = (outcome: Outcome): Outcome => (outcome === undefined ? undefined : !outcome);
const both = (first: boolean, second: Outcome): Outcome => second && first;

function passes(tests: CompiledTests, item: unknown, list?: readonly unknown[]): Outcome {
  if (tests.sole === "range") return isInRange(item, tests.min, tests.max);
  if (tests.sole === "oneOf" && tests.oneOf) return isListed(item, tests.oneOf, tests.types);
  return passesEach(tests, item, list);
}

/** A test that fails does not end the search, since a later one may find the value to be of the wrong type. */
function passesEach(tests: CompiledTests, item: unknown, list?: readonly unknown[]): Outcome {
  const { min, max, oneOf, maxLength, glob, pattern, not } = tests;
  let all = min === undefined && max === undefined ? true : isInRange(item, min, max);
  if (oneOf && all !== undefined) all = both(all, isListed(item, oneOf, tests.types));
  if (maxLength !== undefined && all !== undefined) all = both(all, isWithinLength(item, list, maxLength));
  if (glob && all !== undefined) all = both(all, textMatches(item, glob));
  if (pattern && all !== undefined) all = both(all, textMatches(item, pattern));
  if (not && all !== undefined) all = both(all, inverse(passes(not, item, list)));
  return all;
}

function allPass(tests: CompiledTests, list: readonly unknown[]): boolean {
  for (const item of list) if (passes(tests, item, list) !== true) return false;
  return true;
}

function compileTests(
  tests: Tests,
  keyPath: KeyPath,
  compileGlobs: GlobCompiler,
  negated = false,
): CompiledTests {
  const { min, max, oneOf, glob, pattern, maxLength, not } = tests;
  const numeric = min !== undefined || max !== undefined;
  if (min !== undefined && max !== undefined && min > max) {
    throw new Problem(keyPath, `min (${min}) is above max (${max}), so no value passes. Swap them.`);
  }
  if (numeric && (glob || pattern)) {
    throw new Problem(keyPath, "min and max test numbers, but glob and pattern test text. Keep one kind.");
  }
  const count = [numeric, oneOf, maxLength !== undefined, glob, pattern, not].filter(Boolean).length;
  if (count === 0) throw new Problem(keyPath, "the condition is empty. Add a test, such as max or oneOf.");
  return {
    sole: count > 1 ? undefined : numeric ? "range" : oneOf && "oneOf",
    min: lowest(tests, negated),
    max,
    oneOf: oneOf && (oneOf.length > MAX_SHORT_LIST ? new Set(oneOf) : [...oneOf]),
    types: [...new Set(oneOf?.filter((value) => value !== null).map((value) => typeof value))],
    maxLength,
    glob: glob ? compileMatcher(() => compileGlobs([glob].flat()), [...keyPath, "glob"]) : undefined,
    pattern: pattern ? compileMatcher(() => patternMatcher(pattern), [...keyPath, "pattern"]) : undefined,
    not: not && compileTests(not, [...keyPath, "not"], compileGlobs, !negated),
  };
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

function matchesText({ glob, pattern, not }: Tests): boolean {
  return Boolean(glob || pattern || (not && matchesText(not)));
}

/** The condition on one argument. */
class ArgumentCondition implements Check {
  readonly isFunction: boolean;
  readonly requirement: string;
  readonly #name: string;
  readonly #isNested: boolean;
  readonly #tests: CompiledTests | Exclude<Condition, Tests>;
  readonly #canBeSlow: boolean;
  readonly #emptyPasses: boolean;

  constructor(name: string, condition: Condition, keyPath: KeyPath, tool: ArgumentRoles) {
    const isFunction = typeof condition === "function";
    const compileGlobs: GlobCompiler = (globs) =>
      namesRecipients(name, globs, tool) ? recipientMatcher(globs) : anyOf(globs.map(globMatcher));
    this.isFunction = isFunction;
    this.requirement = `"${name}" must be ${isFunction ? "accepted by the policy's own check" : describe(condition)}`;
    this.#name = name;
    this.#isNested = name.includes(".");
    this.#tests = isFunction ? condition : compileTests(condition, keyPath, compileGlobs);
    this.#canBeSlow = !isFunction && matchesText(condition);
    // To many tools an empty list means "all", so it passes only a condition on nothing but its length.
    this.#emptyPasses = !isFunction && Object.keys(condition).join() === "maxLength";
  }

  test(args: unknown): unknown {
    if (this.#isNested) return this.#acceptsAll(argumentValues(args, this.#name), args);
    const value = ownValue(args, this.#name);
    return this.#canBeSlow && Array.isArray(value)
      ? this.#acceptsAll([value], args)
      : this.#accepts(value, args);
  }

  #accepts(value: unknown, args: unknown): unknown {
    const tests = this.#tests;
    if (typeof tests === "function") return value !== undefined && tests(value, args);
    return Array.isArray(value)
      ? allPass(tests, value) && (value.length > 0 || this.#emptyPasses)
      : passes(tests, value) === true;
  }

  #acceptsAll(values: unknown[], args: unknown): unknown {
    const firstFailure = (): unknown => {
      for (const value of values) {
        const result = this.#accepts(value, args);
        if (result !== true) return result;
      }
      return true;
    };
    // One deadline for the lot, or a long list would multiply the time allowed for each match.
    return this.#canBeSlow && values.flat().length > MAX_UNWATCHED_ITEMS
      ? withDeadline(firstFailure) === true
      : firstFailure();
  }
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
  return entries.map(([name, condition]) => new ArgumentCondition(name, condition, [...keyPath, name], tool));
}
