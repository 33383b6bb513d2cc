// CEL expressions. The library is loaded by the first policy that has one.

import type * as Cel from "@marcbachmann/cel-js";
import packages from "#packages";
import { messageOf } from "../../errors.js";
import { withDeadline } from "../decide/deadline.js";
import { type Matcher, searchMatcher } from "../decide/match.js";
import { type KeyPath, Problem } from "../load/problem.js";

const MAX_SOURCE_LENGTH = 10_000;
const MAX_PATTERNS = 1000;
const LOOP_DEADLINE_MS = 2000;
const VARIABLES = ["args", "user", "seen", "now", "result", "item"] as const;
const ARITHMETIC = { "+": "add", "-": "subtract", "*": "multiply", "/": "divide" } as const;
const LOOPS = new Set(["all", "exists", "exists_one", "map", "filter"]);
/** These give their receiver's own items or fields. */
const KEEPS_SHAPE = new Set(["filter", "value", "orValue"]);
/** CEL's own names, which are no variables. */
const BUILT_IN = /^(cel|optional|google|bool|bytes|double|int|uint|list|map|null_type|string|type)$/;

export type Variable = (typeof VARIABLES)[number];
type Operator = keyof typeof ARITHMETIC;
// biome-ignore lint/suspicious/noExplicitAny: a node's operands depend on its operator.
type Node = { op: string; args: any; start: number; end: number };

export interface Expression {
  /** What it reads, each as a variable and the fields under it: `["args", "items", "price"]`. */
  paths: string[][];
  /** The paths whose whole value it uses, and does not just step through. */
  values: string[][];
  reads(variable: Variable): boolean;
  /** Throws when a key is missing, a type does not fit, or it takes too long. */
  evaluate(values: Partial<Record<Variable, unknown>>): unknown;
}

function decimalsOf(value: number): number {
  const [digits = "", exponent] = value.toExponential().split("e");
  return Math.min(100, Math.max(0, digits.replace(/^-?\d\.?/, "").length - Number(exponent)));
}

/** NaN would pass every `!=`. */
function finite(result: number): number {
  if (!Number.isFinite(result)) throw new Error("The result is not a finite number.");
  return result;
}

/** Numbers count as the decimals that they are written as, so 0.1 + 0.2 is 0.3. */
function calculate(operator: Operator, a: number, b: number): number {
  const result = operator === "+" ? a + b : operator === "-" ? a - b : operator === "*" ? a * b : a / b;
  if (Number.isInteger(finite(result))) return result;
  const isSum = operator === "+" || operator === "-";
  return Number(isSum ? result.toFixed(Math.max(decimalsOf(a), decimalsOf(b))) : result.toPrecision(15));
}

const isNumeric = (value: unknown): boolean => typeof value === "number" || typeof value === "bigint";

function sum(list: unknown[]): number {
  if (!list.every(isNumeric)) throw new Error("sum() takes a list of numbers.");
  return list.reduce((total: number, item) => calculate("+", total, Number(item)), 0);
}

const patterns = new Map<string, Matcher>();

function matches(text: unknown, pattern: string): boolean {
  if (patterns.size > MAX_PATTERNS) patterns.clear();
  const matcher = patterns.get(pattern) ?? searchMatcher(pattern);
  patterns.set(pattern, matcher);
  const result = typeof text === "string" ? matcher(text) : undefined;
  if (result === undefined) throw new Error("matches() takes text, and must end within 250 ms.");
  return result;
}

function createEnvironment(): Cel.Environment {
  const { Environment } = packages.cel();
  const options = { homogeneousAggregateLiterals: false, enableOptionalTypes: true };
  const [environment, plain] = [new Environment(options), new Environment({ unlistedVariablesAreDyn: true })];
  for (const name of VARIABLES)
    environment.registerVariable(name, name === "now" ? "google.protobuf.Timestamp" : "dyn");
  for (const [operator, name] of Object.entries(ARITHMETIC) as [Operator, string][]) {
    // JSON's numbers are doubles, and a literal such as 2 is an int.
    for (const types of [`double ${operator} int`, `int ${operator} double`])
      environment.registerOperator(`${types}: double`, (a, b) => calculate(operator, Number(a), Number(b)));
    const native = plain.parse(`a ${operator} b`);
    environment.registerFunction(`_${name}(dyn, dyn): dyn`, (a, b) =>
      isNumeric(a) && isNumeric(b) && (typeof a === "number" || typeof b === "number")
        ? calculate(operator, Number(a), Number(b))
        : native({ a, b }),
    );
  }
  return environment
    .registerOperator("double == int", (a, b) => a === Number(b))
    .registerOperator("double % int: double", (a, b) => finite(a % Number(b)))
    .registerFunction("list.sum(): double", sum)
    .registerFunction("_matches(dyn, string): bool", matches)
    .registerFunction("_has(dyn, dyn): bool", (records, key) =>
      records instanceof Map ? records.has(key) : Object.hasOwn(records, key),
    );
}

const RealDate = structuredClone(new Date(0)).constructor as DateConstructor;

/** The library knows a timestamp by its class, which a test's fake clock replaces. */
function withRealDate<Result>(work: () => Result): Result {
  const given = globalThis.Date;
  if (given === RealDate) return work();
  globalThis.Date = RealDate;
  try {
    return work();
  } finally {
    globalThis.Date = given;
  }
}

let environment: Cel.Environment | undefined;

/** Reads a syntax tree once: it notes what is read, and writes the expression again with our own operations. */
class Reader {
  readonly paths: string[][] = [];
  readonly values: string[][] = [];
  deepestLoop = 0;
  #depth = 0;
  /** The path that each loop's variable stands for an item of, if it is known. */
  #bound = new Map<string, string[] | undefined>();
  readonly #source: string;

  constructor(source: string) {
    this.#source = source;
  }

  write(node: Node, isStep = false): string {
    const { op, args } = node;
    const path = this.#pathOf(node);
    if (path) this.paths.push(path);
    if (path && !isStep) this.values.push(path);
    const each = (nodes: Node[]): string => nodes.map((item) => this.write(item)).join(", ");
    if (op === "value") return this.#source.slice(node.start, node.end);
    if (op === "id") return args;
    if (op === "." || op === ".?") return `${this.write(args[0], true)}${op}${args[1]}`;
    if (op === "[]" || op === "[?]")
      return `${this.write(args[0], path !== undefined)}${op.slice(0, -1)}${this.write(args[1])}]`;
    if (op === "list") return `[${each(args)}]`;
    if (op === "map")
      return `{${args.map((pair: Node[]) => pair.map((part) => this.write(part)).join(": ")).join(", ")}}`;
    if (op === "call") return `${args[0]}(${each(args[1])})`;
    if (op === "rcall") return this.#method(args[0], args[1], args[2]);
    if (op === "!_" || op === "-_") return `(${op[0]}${this.write(args)})`;
    if (op === "?:") return `(${this.write(args[0])} ? ${this.write(args[1])} : ${this.write(args[2])})`;
    if (op in ARITHMETIC) return `_${ARITHMETIC[op as Operator]}(${each(args)})`;
    // The library's own test walks the map, which would take longer the more is remembered.
    if (op === "in" && this.#pathOf(args[1])?.[0] === "seen" && args[1].args[0]?.op === "id")
      return `_has(${each(args.toReversed())})`;
    if (op === "in" && args[0].op === "value" && this.#pathOf(args[1])?.join() === "args")
      this.paths.push(["args", String(args[0].args)]);
    // Brackets around each link of a long chain would nest deeper than the parser allows.
    const isChain = (op === "||" || op === "&&") && args[0].op === op;
    const left = this.write(args[0]);
    return `(${isChain ? left.slice(1, -1) : left} ${op} ${this.write(args[1])})`;
  }

  #method(name: string, receiver: Node, parameters: Node[]): string {
    const [first, ...rest] = parameters;
    const target = this.write(receiver);
    if (name === "matches" && first) {
      if (first.op === "value") matches("", first.args);
      return `_matches(${target}, ${this.write(first)})`;
    }
    const isLoop = LOOPS.has(name);
    if (first?.op !== "id" || !(isLoop || (name === "bind" && target === "cel")))
      return `${target}.${name}(${parameters.map((node) => this.write(node)).join(", ")})`;
    const outer = this.#bound;
    const value = isLoop ? [] : [this.write(rest[0] as Node)];
    const path = this.#pathOf(isLoop ? receiver : (rest[0] as Node));
    const isKnown = path?.[0] === "args" || (!isLoop && path?.length === 1);
    this.#bound = new Map(outer).set(first.args, isKnown ? path : undefined);
    this.#depth += Number(isLoop);
    this.deepestLoop = Math.max(this.deepestLoop, this.#depth);
    const body = rest.slice(value.length).map((node) => this.write(node));
    this.#depth -= Number(isLoop);
    this.#bound = outer;
    return `${target}.${name}(${[first.args, ...value, ...body].join(", ")})`;
  }

  #pathOf({ op, args }: Node): string[] | undefined {
    if (op === "id")
      return this.#bound.has(args) ? this.#bound.get(args) : BUILT_IN.test(args) ? undefined : [args];
    if (op === "rcall" && KEEPS_SHAPE.has(args[0])) {
      const receiver = this.#pathOf(args[1]);
      return receiver?.[0] === "args" && receiver.length > 1 ? receiver : undefined;
    }
    if (!/^(\.\??|\[\??\])$/.test(op)) return undefined;
    const [parent, key] = [
      this.#pathOf(args[0]),
      op[0] === "." ? args[1] : args[1].op === "value" && args[1].args,
    ];
    // A name reaches through lists, as in a condition.
    if (typeof key === "bigint") return parent;
    return parent && typeof key === "string" ? [...parent, key] : undefined;
  }
}

/** The library's message goes on to quote the expression. */
export const causeOf = (error: unknown): string => Object(error).summary ?? messageOf(error);

/** Throws a `Problem` for an expression that is malformed, reads another variable, or cannot give a `type`. */
export function compileExpression(
  source: string,
  variables: readonly Variable[],
  keyPath: KeyPath,
  type?: "bool",
): Expression {
  environment ??= withRealDate(createEnvironment);
  const reader = new Reader(source);
  let run: Expression["evaluate"];
  try {
    if (source.length > MAX_SOURCE_LENGTH) throw new Error(`It is over ${MAX_SOURCE_LENGTH} characters long`);
    const parsed = environment.parse(source);
    const rewritten = reader.write(parsed.ast as unknown as Node);
    const other = reader.paths.find(([name]) => !variables.includes(name as Variable));
    if (other) throw new Error(`It cannot read "${other[0]}" here, only ${variables.join(", ")}`);
    const checked = parsed.check();
    if (!checked.valid) throw checked.error;
    if (type && checked.type !== type && checked.type !== "dyn")
      throw new Error(`It gives a ${checked.type}, never true`);
    const compiled = environment.parse(rewritten);
    run = /\b(now|timestamp)\b/.test(source)
      ? (values) => withRealDate(() => compiled({ ...values, now: new RealDate(Number(values.now)) }))
      : compiled;
  } catch (error) {
    throw new Problem(
      keyPath,
      `${JSON.stringify(source.slice(0, 200))} is not valid CEL. ${causeOf(error)}.`,
    );
  }
  const { paths, deepestLoop } = reader;
  const mayTakeLong = deepestLoop > 1 || (deepestLoop === 1 && /\bin\b|matches/.test(source));
  return {
    paths,
    values: reader.values,
    reads: (variable) => paths.some(([name]) => name === variable),
    evaluate: mayTakeLong ? (values) => beforeDeadline(() => run(values)) : run,
  };
}

/** A loop in a loop takes the square of its lists' length, which the model chooses. */
function beforeDeadline(run: () => unknown): unknown {
  const ended = withDeadline(() => {
    try {
      return { value: run() };
    } catch (error) {
      return { error };
    }
  }, LOOP_DEADLINE_MS);
  if (ended && "value" in ended) return ended.value;
  throw ended?.error ?? new Error(`It took over ${LOOP_DEADLINE_MS} ms.`);
}
