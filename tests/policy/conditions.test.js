import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { toolChecker } from "./support.js";

function passing(allow) {
  const check = toolChecker({ risk: "read", allow });
  return (args) => check(args).verdict === "allow";
}

describe.each([
  [{ min: 1, max: 100 }, [1, 100, [1, 2]], [0, 100.5, "50", null, true, Number.NaN, [], [1, 101], [[1]], {}]],
  [{ max: 100 }, [0, 100], [-5, -1e6, [1, -1], "999", null, -Infinity, 5n]],
  [{ min: -10, max: 100 }, [-5], [-11]],
  [{ max: 0 }, [-5, 0], [1]],
  [{ not: { not: { max: 100 } } }, [5], [-5, 101]],
  [{ not: { max: 100 } }, [101], [-5, 100, "999", null, Number.NaN, Infinity, [101, 5]]],
  [{ oneOf: ["a", 1, null] }, ["a", 1, null], ["A", "1", true]],
  [{ not: { oneOf: ["prod"] } }, ["dev", ["dev"]], ["prod", ["dev", "prod"], 5, null, {}, [["prod"]], []]],
  [{ not: { oneOf: [0] } }, [1], [0, -0, Number.NaN, "0"]],
  [{ pattern: "a|b+" }, ["a", "bb"], ["ab", "xa", "a\n", "x\nb", 5]],
  [{ not: { pattern: ".*DROP.*" } }, ["SELECT 1"], ["DROP", "x\nDROP y", 5]],
  [{ glob: "*@example.com" }, ["a@example.com"], ["a@example.com.test", "a@exampleXcom", "a/b@example.com"]],
  [{ glob: ["*.md", "docs/**"] }, ["a.md", "docs/a/.b", "docs/a.md"], ["src/a.md", "docs/../a"]],
  [{ glob: "(old)/a+b.{md,txt}" }, ["(old)/a+b.md"], ["old/a+b.md", "(old)/aab.md"]],
  [{ not: { glob: "keys/**" } }, ["docs/a"], ["keys/.a", "keys/a\nb", "keys/./a", "docs/../keys/a"]],
  [
    { not: { glob: ["*.env", ".git"] } },
    ["app/a.md"],
    [".env", "app/.env", ".git/config", "a/.git/b/c", "a/.git"],
  ],
  [{ not: { glob: "*DROP*b" } }, ["a/b"], ["DROP a/b"]],
  [{ maxLength: 2 }, ["", "ab", "😀😀", [], ["long", "long"]], ["abc", [1, 2, 3], 1, { length: 1 }]],
  [{ maxLength: 2, glob: "a*" }, [["abc", "ade"]], [["a", "a", "a"], ["b"], []]],
  [{ not: { min: 5, oneOf: ["x"] } }, [], ["y", 1]],
])("%j", (condition, accepted, refused) => {
  test("accepts and refuses the right values", () => {
    const passes = passing({ value: condition });
    expect([...accepted, ...refused].filter((value) => passes({ value }))).toEqual(accepted);
  });

  test("fails when the value is missing or inherited", () => {
    const passes = passing({ value: condition });
    expect([{}, null, undefined, "text", Object.create({ value: accepted[0] })].filter(passes)).toEqual([]);
  });
});

test("a dotted name reaches nested values, through lists", () => {
  const passes = passing({ "order.items.price": { max: 10 } });
  const order = (...items) => ({ order: { items } });
  expect(passes(order({ price: 1 }, { price: 10 }))).toBe(true);
  expect(passes({ order: { items: { price: 1 } } })).toBe(true);
  expect(
    [order({ price: 1 }, { price: 11 }), order({ price: 1 }, {}), order(), { order: 1 }].filter(passes),
  ).toEqual([]);
});

test("a key with a dot in it is judged, and cannot stand in for the nested value", () => {
  const passes = passing({ "a.b": { max: 10 } });
  expect(passes({ "a.b": 1 })).toBe(true);
  expect(passes({ "a.b": 1, a: { b: 11 } })).toBe(false);
  expect(passes({ "a.b": 11, a: { b: 1 } })).toBe(false);
});

test("* reaches each item of a list", () => {
  const passes = passing({ "tags.*": { maxLength: 2 } });
  expect(passes({ tags: ["a", "b", "c"] })).toBe(true);
  expect(passes({ tags: ["abc"] })).toBe(false);
});

test("a function passes only by returning true", () => {
  const fail = () => {
    throw new Error("broken");
  };
  expect(passing({ a: (a, args) => a < args.b })({ a: 1, b: 2 })).toBe(true);
  expect(passing(({ a, b }) => a < b)({ a: 1, b: 2 })).toBe(true);
  expect(passing({ toString: () => true })({})).toBe(false);
  for (const condition of [() => 1, () => "true", async () => true, async () => fail(), fail]) {
    expect(passing({ a: condition })({ a: 1 })).toBe(false);
    expect(passing(condition)({ a: 1 })).toBe(false);
  }
});

test.each([
  [{ pattern: "(a+)+b" }, "a".repeat(60)],
  [{ not: { pattern: "(a+)+b" } }, "a".repeat(60)],
  [{ not: { pattern: ".*a.*a.*b" } }, "a".repeat(1_000_000)],
  [{ not: { glob: "*a*a*a*b" } }, "a".repeat(1_000_000)],
  [{ not: { pattern: "(a+)+b" } }, Array(40_000).fill("a".repeat(22))],
])("%j gives up on text that would take minutes, and denies", (condition, value) => {
  const passes = passing({ value: condition });
  expect(passes({ value })).toBe(false);
});

test.each([
  [String.raw`\\\\host\\*`, String.raw`\\host\a`, String.raw`\host\a`],
  [String.raw`a\\\\`, "a\\\\", "a\\"],
  [String.raw`a[\\_]b`, "a\\b", "axb"],
])("the glob %s counts its backslashes", (glob, inside, outside) => {
  const passes = passing({ value: { glob } });
  expect([passes({ value: inside }), passes({ value: outside })]).toEqual([true, false]);
});

test("long text and long lists pass ordinary patterns", () => {
  expect(passing({ value: { pattern: "[a-z ]+" } })({ value: "word ".repeat(200_000) })).toBe(true);
  expect(passing({ value: { pattern: "\\w+(-\\w+)*" } })({ value: Array(10_000).fill("a-b") })).toBe(true);
});

test("no value passes both a condition and its negation, and none throws", () => {
  const conditions = [{ min: 0 }, { oneOf: ["", 0] }, { pattern: "\\w*" }, { glob: "*" }, { maxLength: 2 }];
  const pairs = conditions.map((value) => [passing({ value }), passing({ value: { not: value } })]);
  fc.assert(
    fc.property(fc.anything(), (value) => pairs.every(([is, isNot]) => !(is({ value }) && isNot({ value })))),
    { seed: 1, numRuns: 500 },
  );
});
