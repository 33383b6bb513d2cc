import { createSeal } from "callseal";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { spyTool } from "../support/agents.js";

const sealOf = (tool, more) =>
  createSeal({
    policy: {
      tools: {
        get: { risk: "read", remember: { order: "args.id" } },
        act: { risk: "write", ...tool },
        ...more,
      },
    },
  });
const check = (require, args, facts) => sealOf({ rules: [{ require }] }).check("act", args, facts);
const passes = (...given) => check(...given).verdict === "agent";

const facts = {
  user: { id: "ada", roles: ["admin"] },
  seen: { order: { 7: { customer: "ada", left: 0.3 } } },
  now: new Date("2024-05-15T15:00:00Z"),
};

test.each([
  ["args.a - 2 == 3 && 2 * args.a == 10 && args.a / 2 == 2.5 && args.a % 2 == 1.0", { a: 5 }],
  ["7 / 2 == 3 && -args.a == -5 && (args.a + 1) * 2 == 12", { a: 5 }],
  ["args.a + args.b <= seen.order[args.id].left", { a: 0.1, b: 0.2, id: 7 }],
  ["args.a - 1000 == 0.1 && 0.3 / 0.1 == 3", { a: 1000.1 }],
  ["args.items.map(i, i.price * i.count).sum() == 3.3", { items: [{ price: 1.1, count: 3 }] }],
  ['args.a + "!" == "x!" && size(args.l + [1]) == 2', { a: "x", l: [1] }],
  ['now - timestamp(args.at) < duration("24h")', { at: "2024-05-15T01:00:00Z" }],
  ['"admin" in user.roles && args.id in seen.order && !("8" in seen.order)', { id: "7" }],
  ['args.to.matches("(?i)^ADA@") && !args.to.matches("^x")', { to: "ada@team.example" }],
  ['!has(args.note) && args.?note.orValue("none") == "none"', {}],
  ['cel.bind(o, seen.order[args.id], o.customer == user.id) ? {"a": [1]}.a[0] == 1 : false', { id: 7 }],
  ["type(args.a) == string && type(args.l) == list && args.l.all(int, int > 0)", { a: "x", l: [1] }],
  ["args.?a.or(optional.of(1)).value() == 1", {}],
  ["(true || false) && !(false && (false || true)) && (false || true || false && false)", {}],
  ["args.l.all(x, args.l.exists_one(y, y == x))", { l: [1, 2] }],
  [String.raw`args.a == "a\"b" && r"\d" == '\\d' && 0xF == 15 && 1e3 == 1000.0 // a comment`, { a: 'a"b' }],
])("%s passes", (require, args) => {
  expect(check(require, args, facts)).toMatchObject({ verdict: "agent" });
});

test.each([
  ["a missing argument", "!(args.amount > 5)", {}],
  ["a missing record", 'seen.order[args.id].status != "sent"', { id: 8 }],
  ["an inherited name", "seen.order[args.id] != null", { id: "toString" }],
  ["a wrong type", "args.amount <= 5", { amount: "5" }],
  ["a value that is not true", "args.amount", { amount: 1 }],
  ["a division by zero", "5 / args.n > 1", { n: 0 }],
  ["the remainder of a division by zero", "args.a % 0 != 1", { a: 1 }],
  ["a pattern that backtracks", '!args.a.matches("^(a+)+$")', { a: `${"a".repeat(60)}!` }],
  ["a function that gives 1", () => 1, {}],
  ["a function that throws", () => JSON.parse("{"), {}],
  ["an async function, in a dry run", async () => true, {}],
])("%s fails, and says why only to the log", (_, require, args) => {
  const { verdict, message, causes } = check(require, args, facts);
  expect([verdict, causes.length]).toEqual(["deny", 1]);
  expect(message).toMatch(/^The policy requires /);
});

test("a rule may list hundreds of alternatives", () => {
  const rule = Array.from({ length: 300 }, (_, at) => `args.a == ${at}`).join(" || ");
  expect([passes(rule, { a: 299 }), passes(rule, { a: 300 })]).toEqual([true, false]);
});

test.each([
  '!("NAME" in args)',
  "args.items.filter(i, i.amount > 0).all(i, !has(i.NAME))",
  "args.?items.orValue([]).all(i, i.?NAME.orValue(0) < 5)",
])("a misspelt argument in %s stops the agent from starting", (require) => {
  const amount = z.number();
  const tools = [spyTool("act", z.object({ amount, items: z.array(z.object({ amount })) }))];
  const start = (name) => sealOf({ rules: [{ require: require.replace("NAME", name) }] }).toolNode(tools);
  expect(() => start("amount")).not.toThrow();
  expect(() => start("ammount")).toThrow(/ammount", which the tool does not take/);
});

test("a rule over facts that are not given fails", () => {
  expect([passes('user.id != "eve"', {}), passes("seen.order[args.id].left > 0", { id: 7 })]).toEqual([
    false,
    false,
  ]);
});

test("sums and differences of amounts are exact", () => {
  const seal = sealOf({ rules: [{ require: "args.a + args.b == args.sum && args.sum - args.b == args.a" }] });
  const cents = fc.integer({ min: -1e11, max: 1e11 });
  const holds = (a, b) =>
    seal.check("act", { a: a / 100, b: b / 100, sum: (a + b) / 100 }).verdict === "agent";
  fc.assert(fc.property(cents, cents, holds), { seed: 14, numRuns: 2000 });
});

test("the strictest failing rule decides, beside the short forms", () => {
  const seal = sealOf({
    autoApprove: { amount: { min: 0, max: 50 } },
    rules: [
      { require: "args.amount <= 100", else: "passkey", message: "Large." },
      { require: "args.amount <= 1000", message: "Too large." },
    ],
  });
  expect([5, 60, 500, 5000].map((amount) => seal.check("act", { amount }).verdict)).toEqual([
    "agent",
    "passkey",
    "passkey",
    "deny",
  ]);
  expect(seal.check("act", { amount: 500 }).message).toMatch(/at most 50\. Large\.$/);
  expect(seal.check("act", { amount: 5000 }).message).toBe("Too large.");
});

describe("at load", () => {
  test.each([
    [{ rules: [{ require: "args.amount <=" }] }, "not valid CEL"],
    [{ rules: [{ require: "amount < 5" }] }, 'cannot read "amount"'],
    [{ rules: [{ require: "result.ok" }] }, 'cannot read "result"'],
    [{ rules: [{ require: "size(args.a)" }] }, "never true"],
    [{ rules: [{ require: 'args.a.matches("(")' }] }, "regular expression"],
    [{ rules: [{ require: "seen.ordr[args.id].ok" }] }, "Did you mean seen.order?"],
    [{ rules: [{ require: "cel.bind(s, seen, !has(s.ordr))" }] }, "Did you mean seen.order?"],
    [{ rules: [{ require: "true", approvers: ["ada"] }] }, 'Add else: "passkey"'],
    [{ rules: [{ require: "true", else: "passkey", approvers: ["ada"], quorum: 2 }] }, "2 people must sign"],
    [{ remember: { order: "user.id" } }, 'cannot read "user"'],
    [{ limits: [{ calls: 1, per: "1d", by: "seen.order" }] }, 'cannot read "seen"'],
    [
      { rules: [{ require: "user.vip" }], examples: [{ args: {}, user: { id: "a" }, verdict: "agent" }] },
      "No such key: vip",
    ],
  ])("%j is refused", (tool, problem) => {
    expect(() => sealOf(tool)).toThrow(problem);
  });

  test("examples take a user, records and a time", () => {
    const rules = [
      { require: 'seen.order[args.id].customer == user.id && now < timestamp("2025-01-01T00:00:00Z")' },
    ];
    const example = { ...facts, args: { id: 7 }, now: "2024-05-15T15:00:00Z" };
    const examples = [
      { ...example, verdict: "agent" },
      { ...example, user: { id: "eve" }, verdict: "deny" },
    ];
    expect(sealOf({ rules, examples }).check("act", { id: 7 }, facts).verdict).toBe("agent");
  });
});

test("now follows a test's clock", () => {
  vi.useFakeTimers({ toFake: ["Date"], now: new Date("2024-05-15T15:00:00Z") });
  onTestFinished(() => vi.useRealTimers());
  const rule = 'now - timestamp(args.at) < duration("24h") && now.getFullYear() == 2024';
  expect(check(rule, { at: "2024-05-15T01:00:00Z" })).toMatchObject({ verdict: "agent" });
});
