export const MAX_EXPRESSION_LENGTH = 10_000;
const MAX_DEPTH = 200;
const TOKEN = /(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|[a-z]\w*|\*\*|\S/g;

const CONSTANTS = new Map([
  ["pi", Math.PI],
  ["e", Math.E],
]);
const OF_ONE = "abs sqrt cbrt exp log2 log10 sin cos tan asin acos atan floor ceil".split(" ") as "abs"[];
const FUNCTIONS = new Map<string, { most: number; apply: (...values: number[]) => number }>([
  ...OF_ONE.map((name) => [name, { most: 1, apply: Math[name] }] as const),
  ["ln", { most: 1, apply: Math.log }],
  ["round", { most: 2, apply: round }],
  ["min", { most: Infinity, apply: Math.min }],
  ["max", { most: Infinity, apply: Math.max }],
]);
export const FUNCTION_NAMES = [...FUNCTIONS.keys()].join(", ");

/** Halves go away from zero, in decimal, so that 1.005 becomes 1.01. */
function round(value: number, places = 0): number {
  const shift = (number: number, by: number): number => {
    const [digits, exponent] = number.toExponential().split("e");
    return Number(`${digits}e${Number(exponent) + by}`);
  };
  return Math.sign(value) * shift(Math.round(shift(Math.abs(value), places)), -places);
}

function finite(value: number): number {
  if (Number.isFinite(value)) return value;
  throw new Error("There is no finite result: a step divides by zero, overflows or is undefined.");
}

/** Evaluates in double precision, by recursive descent. */
export function evaluate(expression: string): number {
  const tokens = expression.toLowerCase().match(TOKEN) ?? [];
  let next = 0;
  let depth = 0;

  const take = (...wanted: string[]): string | undefined =>
    wanted.includes(tokens[next] ?? "") ? tokens[next++] : undefined;

  function unexpected(): never {
    const found = next < tokens.length ? JSON.stringify(tokens[next]) : "end of the expression";
    throw new Error(`Unexpected ${found}. Use plain numbers, + - * / % ^, pi, e and ${FUNCTION_NAMES}.`);
  }

  function sum(): number {
    let value = product();
    for (let sign = take("+", "-"); sign; sign = take("+", "-")) {
      value = finite(sign === "+" ? value + product() : value - product());
    }
    return value;
  }

  function product(): number {
    let value = signed();
    for (let sign = take("*", "/", "%"); sign; sign = take("*", "/", "%")) {
      const right = signed();
      value = finite(sign === "*" ? value * right : sign === "/" ? value / right : value % right);
    }
    return value;
  }

  function signed(): number {
    if (++depth > MAX_DEPTH) throw new Error(`The expression nests more than ${MAX_DEPTH} deep.`);
    const sign = take("+", "-");
    const value = sign ? (sign === "-" ? -1 : 1) * signed() : power();
    depth--;
    return value;
  }

  function power(): number {
    const base = finite(operand());
    return take("^", "**") ? finite(base ** signed()) : base;
  }

  function bracketed(most: number): number[] {
    if (!take("(")) unexpected();
    const values = [sum()];
    while (values.length < most && take(",")) values.push(sum());
    return take(")") ? values : unexpected();
  }

  function operand(): number {
    const token = tokens[next] ?? "";
    if (token === "(") return bracketed(1)[0] as number;
    const value = /^\.?\d/.test(token) ? Number(token) : (CONSTANTS.get(token) ?? FUNCTIONS.get(token));
    if (value === undefined) unexpected();
    next++;
    return typeof value === "number" ? value : value.apply(...bracketed(value.most));
  }

  const result = sum();
  return next === tokens.length ? result : unexpected();
}
