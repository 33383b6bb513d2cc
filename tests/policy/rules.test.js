// What the gate reads from a rule and `seal.check` does not show.
import { join } from "node:path";
import { expect, test } from "vitest";
import { z } from "zod";
import { findUndeclared, loadPolicy, misnamedArguments } from "../../dist/internals/policy.js";
import { scratchFolder } from "../support/scratch.js";

const load = (policy) => loadPolicy(policy, { home: join(scratchFolder(), "home") });
const ruleFor = (tool, topLevel) => load({ ...topLevel, tools: { tool } }).rule("tool");

test("the tool receives a copy with checked paths and URLs", () => {
  const workspaceRoot = scratchFolder();
  const rule = ruleFor({
    risk: "write",
    paths: ["to.file"],
    urls: ["url"],
    allowedDomains: ["*"],
    workspaceRoot,
  });
  const args = { to: [{ file: "a/../b", mode: 1 }], url: "HTTPS://Example.com./a/../b" };
  const before = structuredClone(args);
  const file = join(workspaceRoot, "b");
  expect(rule.decide(args)).toMatchObject({
    args: { to: [{ file, mode: 1 }], url: "https://example.com/b" },
    paths: [file],
  });
  expect(args).toEqual(before);
});

test("charges keep their counters when a maximum is edited", () => {
  const chargesAt = (max) =>
    ruleFor({
      risk: "destructive",
      limits: [
        { calls: max, per: "thread" },
        { sum: "items.price", max, per: "24h" },
      ],
    }).decide({ items: [{ price: 2 }, { price: 3 }] }).charges;
  expect(chargesAt(10)).toMatchObject([
    { amount: 1, max: 10, perThread: true, label: "10 calls per thread" },
    { amount: 5, max: 10, perThread: false, windowMs: 86_400_000 },
  ]);
  expect(new Set([...chargesAt(10), ...chargesAt(20)].map(({ counter }) => counter)).size).toBe(2);
});

test("an attached policy loses to an exact name, beats a glob, and is bound by maxRisk", () => {
  const policy = load({ maxRisk: "write", tools: { named: { risk: "read" }, "*": { risk: "read" } } });
  const attached = { risk: "write", limits: [{ calls: 1, per: "thread" }] };
  expect(policy.decide("named", {}, attached).verdict).toBe("allow");
  expect(policy.decide("a", {}, attached).verdict).toBe("agent");
  expect(policy.decide("a", {}, attached).charges).not.toEqual(policy.decide("b", {}, attached).charges);
  expect(policy.decide("a", {}, { risk: "destructive" }).reason).toBe("risk_ceiling");
  expect(() => policy.rule("a", { risk: "reed" })).toThrow('Did you mean "read"?');
});

test("the hash follows what governs the tool, and nothing else", () => {
  const tool = { risk: "write", allow: { a: (a) => a < 1 } };
  const { hash } = ruleFor(tool);
  expect(load({ tools: { other: { risk: "read" }, tool } }).rule("tool").hash).toBe(hash);
  expect(ruleFor({ ...tool, allow: { a: (a) => a < 2 } }).hash).not.toBe(hash);
  expect(ruleFor(tool, { maxRisk: "write" }).hash).not.toBe(hash);
});

test("only a read with no restrictions is unconditional", () => {
  expect(ruleFor({ risk: "read", cache: true })).toMatchObject({ unconditional: true, cacheTtlMs: 60_000 });
  const restrictions = [
    { risk: "network" },
    { autoApprove: () => true },
    { limits: [{ calls: 1, per: "1h" }] },
    { capabilities: ["a"] },
  ];
  for (const fields of restrictions) {
    expect(ruleFor({ risk: "read", ...fields }, { capabilities: [] }).unconditional).toBe(false);
  }
});

const only = (...names) => ({
  type: "object",
  properties: Object.fromEntries(names.map((name) => [name, {}])),
});

test.each([
  [only("a"), { a: { any: 1 }, b: 1, constructor: 1 }, ["b", "constructor"]],
  [only(), { a: 1 }, ["a"]],
  [{ type: "object" }, { a: 1 }, []],
  [{ ...only("a"), additionalProperties: true }, { b: 1 }, []],
  [{ additionalProperties: only("a") }, { b: { a: 1, c: 1 } }, ["b.c"]],
  [{ ...only(), patternProperties: { "^x-": {} } }, { "x-a": 1, b: 1 }, ["b"]],
  [{ properties: { list: { items: only("a") } } }, { list: [{ a: 1 }, { b: 1 }] }, ["list[1].b"]],
  [{ prefixItems: [only("a")], items: only("b") }, [{ a: 1 }, { a: 1 }], ["[1].a"]],
  [{ allOf: [only("a"), only("b"), { type: "object" }] }, { a: 1, b: 1, c: 1 }, ["c"]],
  [{ anyOf: [only("a"), { type: "null" }] }, { a: 1, b: 1 }, ["b"]],
  [{ anyOf: [only("a"), { type: "object" }] }, { b: 1 }, []],
  [{ ...only("a"), oneOf: [{ required: ["a"] }, only("b")] }, { b: 1, c: 1 }, ["c"]],
  [{ $ref: "#/$defs/a~1b", $defs: { "a/b": only("a") } }, { a: 1, b: 1 }, ["b"]],
  [{ properties: { next: { $ref: "#" } } }, { next: { next: { b: 1 } } }, ["next.next.b"]],
  [{ ...only("a"), $ref: "#" }, { b: 1 }, ["b"]],
])("undeclared arguments of %j", (schema, args, expected) => {
  expect(findUndeclared(schema, args)).toEqual(expected);
});

test("a recursive union is followed deep, and refused past the limit", () => {
  const branch = () => ({ properties: { next: { $ref: "#" } } });
  const schema = { anyOf: [branch(), branch()] };
  const nested = (depth) => (depth === 0 ? {} : { next: nested(depth - 1) });
  expect(findUndeclared(schema, nested(100))).toEqual([]);
  expect(findUndeclared(schema, nested(1000))).toHaveLength(1);
});

test("names that the tool's schema cannot have are found", () => {
  const schema = z.toJSONSchema(
    z.object({
      path: z.string(),
      items: z.array(z.object({ price: z.number() })).nullable(),
      extra: z.record(z.string(), z.unknown()),
      "a.b": z.number(),
    }),
  );
  const right = ["path", "items.price", "items.*.price", "extra.any.thing", "a.b"];
  const wrong = ["paht", "path.name", "path.*", "items.cost"];
  const allow = Object.fromEntries([...right, ...wrong].map((name) => [name, { max: 1 }]));
  const limits = [{ sum: "total", max: 1, per: "1h" }];
  const rule = ruleFor({ risk: "read", allow, limits, paths: ["file?"], workspaceRoot: "." });
  expect(misnamedArguments(rule, schema)).toEqual([...wrong, "file", "total"]);
});
