import { builtinTools } from "callseal/tools";
import fc from "fast-check";
import { expect, test } from "vitest";
import { workspace } from "./support.js";

const calculate = (expression) => builtinTools()[0].invoke({ expression });

test("only calculate loads by default, and an agent can use it", async () => {
  expect(builtinTools({ workspaceRoot: "." }).map(({ name }) => name)).toEqual(["calculate"]);
  expect(await workspace({}, { dangerous: false }).call("calculate", { expression: "6*7" })).toBe("42");
});

test("bad options, and dangerous tools outside a seal, are refused", async () => {
  expect(() => builtinTools({ dangerous: true })).toThrow("workspaceRoot");
  expect(() => builtinTools({ dangerous: "false" })).toThrow("dangerous");
  const read = builtinTools({ workspaceRoot: ".", dangerous: true }).find(({ name }) => name === "read_file");
  await expect(read.invoke({ path: "LICENSE" })).rejects.toMatchObject({ code: "gate_bypassed" });
});

test.each([
  ["0.1 + 0.2", "0.3"],
  ["-2^2 + 2**3^2", "508"],
  ["round(1.005, 2)", "1.01"],
  ["max(1, SQRT(16), 2) % 3", "1"],
  ["2^64", "1.84467440737096e+19"],
])("%s is %s", async (expression, result) => expect(await calculate(expression)).toBe(result));

test.each(["1/(1/0)", "1,000", "2 3", "constructor", "sqrt(1, 2)", "", "(".repeat(5000)])(
  "bad expression %# is refused",
  (expression) => expect(calculate(expression)).rejects.toThrow(/Unexpected|finite|nests/),
);

test("precedence agrees with JavaScript's", () => {
  const small = fc.integer({ min: -999, max: 999 });
  const agrees = async (a, b, c, d) =>
    (await calculate(`${a} - ${b} * (${c} + ${d}) - ${d}`)) === String(a - b * (c + d) - d);
  return fc.assert(fc.asyncProperty(small, small, small, small, agrees), { seed: 1 });
});
