// Each schema is tried beside an agent with no seal, which says what valid arguments come to.
import fc from "fast-check";
import { expect, test } from "vitest";
import { z } from "zod";
import { z as z3 } from "zod/v3";
import { findUndeclared } from "../../dist/internals/policy.js";
import { ask, BARE, codes, openSeal, replies, spyTool, thread, WAYS_IN } from "../support/agents.js";
import { act } from "./way.js";

const [TEXT, NUMBER] = [{ type: "string" }, { type: "number" }];
const object = (properties, more) => ({ type: "object", properties, ...more });
const A = () => object({ a: NUMBER });
const v = (schema, more) => object({ v: schema }, more);
const draft = (name) => ({ $schema: `http://json-schema.org/${name}/schema#` });
const LATEST = { $schema: "https://json-schema.org/draft/2020-12/schema" };
const conditional = (when, then, otherwise) => ({ if: when, then, ...(otherwise && { else: otherwise }) });
const [GOOD, EXTRA] = [{ v: { a: 1 } }, { v: { a: 1, extra: 1 } }];

/** A schema, arguments that it takes, and the same with an `extra` that it does not declare. */
const JSON_SCHEMAS = {
  "empty properties in an argument": [v(object({})), { v: { page: 2 } }, { v: {}, extra: 1 }],
  "empty properties in a list": [v({ type: "array", items: object({}) }), { v: [{ page: { n: 2 } }] }],
  "empty properties, closed": [
    v(object({}, { additionalProperties: false })),
    { v: {} },
    { v: { extra: 1 } },
  ],
  "empty properties at the top": [object({}), {}, { extra: 1 }],
  "empty properties behind a reference": [v({ $ref: "#/$defs/q" }, { $defs: { q: object({}) } }), GOOD],
  "an empty schema": [{}, GOOD],
  "a true property": [v(true), EXTRA],
  "a false property": [object({ v: true, extra: false }), GOOD, { extra: 1 }],
  "a false branch": [v({ anyOf: [false, A()] }), GOOD, EXTRA],
  "an enum beside an object": [v({ oneOf: [{ enum: ["all", null] }, A()] }), GOOD, EXTRA],
  "a list of types": [v({ ...A(), type: ["object", "null"] }), GOOD, EXTRA],
  "a required name with no schema": [
    object({ a: NUMBER }, { required: ["b"] }),
    { b: 1 },
    { b: 1, extra: 1 },
  ],
  "one of two required names": [
    v({ ...A(), oneOf: [{ required: ["a"] }, { required: ["b"] }] }),
    { v: { b: 1 } },
    EXTRA,
  ],
  propertyNames: [v({ ...A(), propertyNames: { pattern: "^[a-z]$" } }), { v: { a: 1, b: 2 } }],
  patternProperties: [
    v({ ...A(), patternProperties: { "^\\p{Lu}": TEXT, "^.$": true } }),
    { v: { Éa: "x", "😀": 1 } },
    EXTRA,
  ],
  "two patterns for a name": [
    { patternProperties: { "^v": A(), v$: object({ b: NUMBER }) } },
    { v: { a: 1, b: 1 } },
    EXTRA,
  ],
  dependencies: [
    v({ ...A(), dependencies: { a: object({ b: NUMBER }), b: ["c"] } }, draft("draft-07")),
    { v: { a: 1, b: 1, c: 1 } },
    EXTRA,
  ],
  dependentSchemas: [
    v({ ...A(), dependentSchemas: { a: object({ b: NUMBER }) } }, LATEST),
    { v: { a: 1, b: 1 } },
    EXTRA,
  ],
  "if, then and else": [
    v(conditional(A(), object({ b: NUMBER }), object({ c: NUMBER }))),
    { v: { a: 1, b: 1 } },
    EXTRA,
  ],
  "if and then": [
    object({ kind: TEXT }, conditional(object({ kind: { const: "x" } }), v(A()))),
    { kind: "x", ...GOOD },
    { kind: "x", ...EXTRA },
  ],
  not: [v({ ...A(), not: { required: ["b"] } }), GOOD, EXTRA],
  unevaluatedProperties: [
    v({ allOf: [A(), object({ b: NUMBER })], unevaluatedProperties: false }, LATEST),
    { v: { a: 1, b: 1 } },
    EXTRA,
  ],
  "a draft 4 tuple": [
    v({ items: [TEXT, A()], additionalItems: false }, draft("draft-04")),
    { v: ["x", { a: 1 }] },
    { v: ["x", { extra: 1 }] },
  ],
  "a 2020 tuple": [
    v({ prefixItems: [TEXT], unevaluatedItems: A() }, LATEST),
    { v: ["x", { a: 1 }] },
    { v: ["x", { extra: 1 }] },
  ],
  definitions: [
    v({ allOf: [{ $ref: "#/definitions/A" }] }, { definitions: { A: A() }, ...draft("draft-06") }),
    GOOD,
    EXTRA,
  ],
  "a draft 4 id": [
    v({ $ref: "#a" }, { definitions: { A: { id: "#a", ...A() } }, ...draft("draft-04") }),
    GOOD,
    EXTRA,
  ],
  "an anchor": [
    v({ $ref: "#a", properties: { b: NUMBER } }, { $defs: { A: { $anchor: "a", ...A() } } }),
    { v: { a: 1, b: 1 } },
    EXTRA,
  ],
  "a bundled document": [
    v(
      { $ref: "a.json" },
      {
        $id: "https://shop.example/v.json",
        $defs: { A: { $id: "a.json", $ref: "#/$defs/in", $defs: { in: A() } } },
      },
    ),
    GOOD,
    EXTRA,
  ],
  recursion: [object({ a: NUMBER, v: { $ref: "#" } }), { v: GOOD }, { v: EXTRA }],
  "a 2019 recursive reference": [
    object({ a: NUMBER, v: { $recursiveRef: "#" } }, { $recursiveAnchor: true }),
    GOOD,
    EXTRA,
  ],
  "Pydantic's optional model": [
    v({ anyOf: [{ $ref: "#/$defs/A" }, { type: "null" }], default: null }, { $defs: { A: A() } }),
    GOOD,
    EXTRA,
  ],
  "properties named as keywords": [
    object({ id: TEXT, $ref: TEXT, type: TEXT, properties: object({}) }),
    { id: "1", $ref: "x", type: "t", properties: GOOD },
    { extra: 1 },
  ],
};

function zodSchemas(name, zod) {
  const a = () => zod.object({ a: zod.number() });
  const of = (schema) => zod.object({ v: schema });
  const tree = zod.object({ a: zod.number().optional(), v: zod.lazy(() => tree).optional() });
  const kind = (literal) => a().extend({ kind: zod.literal(literal) });
  const cases = {
    "an empty object": [of(zod.object({})), { v: {} }, { v: { extra: 1 } }],
    "a described empty object": [
      of(zod.object({}).describe("None").optional()),
      { v: {} },
      { v: { extra: 1 } },
    ],
    passthrough: [of(zod.object({}).passthrough()), EXTRA],
    catchall: [zod.object({}).catchall(a()), GOOD, EXTRA],
    record: [of(zod.record(zod.string(), a())), { v: GOOD }, { v: EXTRA }],
    "a record of optional values": [
      zod.object({ v: zod.record(zod.string(), a().optional()) }),
      { v: GOOD },
      { v: EXTRA },
    ],
    union: [of(zod.union([zod.enum(["x", "y"]), zod.null(), a()])), GOOD, EXTRA],
    "discriminated union": [
      zod.discriminatedUnion("kind", [kind("x"), kind("y")]),
      { kind: "y", a: 1 },
      { kind: "y", a: 1, extra: 1 },
    ],
    intersection: [
      of(a().and(zod.object({ b: zod.number() }))),
      { v: { a: 1, b: 1 } },
      { v: { a: 1, b: 1, extra: 1 } },
    ],
    tuple: [
      of(zod.tuple([zod.string()]).rest(a())),
      { v: ["x", { a: 1 }] },
      { v: ["x", { a: 1, extra: 1 }] },
    ],
    lazy: [tree, { v: GOOD }, { v: EXTRA }],
    pipe: [
      of(
        zod
          .string()
          .transform((text) => JSON.parse(text))
          .pipe(a()),
      ),
      { v: '{"a":1}' },
    ],
    preprocess: [of(zod.preprocess((given) => given, a())), GOOD, EXTRA],
    "a renaming transform": [of(a()).transform((args) => ({ w: args.v })), GOOD, EXTRA],
    "a transform to a RegExp": [of(zod.string().transform((text) => new RegExp(text))), { v: "a+" }],
    coercions: [
      zod.object({ n: zod.coerce.number(), at: zod.coerce.date(), big: zod.coerce.bigint() }),
      { n: "5", at: "2026-01-02", big: "7" },
    ],
    "defaults and catch": [
      zod.object({ n: zod.number().default(3), v: a().catch({ a: 0 }) }),
      { v: "x" },
      EXTRA,
    ],
    "a catch that reads its input": [
      of(zod.number().catch(({ input }) => String(input).length)),
      { v: "xyz" },
    ],
  };
  return Object.entries(cases).map(([title, rest]) => [`${name}: ${title}`, rest]);
}

const named = z
  .object({
    a: z.number(),
    get v() {
      return named.optional();
    },
  })
  .meta({ id: "Named" });
const CASES = [
  ...Object.entries(JSON_SCHEMAS),
  ...zodSchemas("zod 3", z3),
  ...zodSchemas("zod 4", z),
  [
    "zod 4: a definition with an id",
    [z.object({ v: named }), { v: { a: 1, ...GOOD } }, { v: { a: 1, ...EXTRA } }],
  ],
  ["no schema", [null, { input: "x" }, { extra: 1 }]],
  ["no schema, and no input", [null, {}]],
  ["a true schema", [true, GOOD]],
];

async function play(build, schema, ...calls) {
  const tool = spyTool("act", schema);
  const seal =
    build === BARE ? undefined : openSeal({ tools: { act: { risk: "write", afterUntrusted: "allow" } } });
  const agent = build.middleware({ ...(seal && { seal }), tools: [tool], turns: act(...calls) });
  return { state: await agent.invoke(ask(), thread()), runs: tool.runs };
}

test.each(CASES)("%s", async (_name, [schema, valid, undeclared]) => {
  const bare = await play(BARE, schema, valid);
  const { state, runs } = await play(WAYS_IN, schema, valid, ...(undeclared ? [undeclared] : []));
  expect(bare.runs).toHaveLength(1);
  expect(replies(state)[0].content).toBe("ok");
  expect(runs).toEqual(bare.runs);
  if (undeclared) expect(replies(state)[1].content).toMatch(/^\[undeclared_argument\].*extra"/);
});

test.each([
  [
    object({ a: NUMBER, b: TEXT }, { additionalProperties: false }),
    { a: "x", b: 1 },
    /"number".*\s+→ at a\n.*"string".*\s+→ at b$/,
  ],
  [
    v({ items: { $ref: "#/$defs/A" } }, { $defs: { A: A() } }),
    { v: [{ a: 1 }, { a: "x" }] },
    /→ at v\[1\]\.a$/,
  ],
  [object({ "größe/cm": { enum: ["S", "M"] } }), { "größe/cm": "L" }, /"S","M".*\s+→ at größe\/cm$/],
  [v({ ...A(), required: ["a"] }), { v: {} }, /required property "a".*\s+→ at v$/],
  [v({ prefixItems: [TEXT], items: false }, LATEST), { v: ["x", "y"] }, /→ at v\[1\]$/],
  [z.union([z.object({ a: z.number() }), z.object({ b: z.string() })]), { a: "x" }, /"number".*\s+→ at a\n/],
])("a wrong value is named: %#", async (schema, args, message) => {
  const { state, runs } = await play(WAYS_IN, schema, args);
  expect([codes(state), runs]).toEqual([["invalid_arguments"], []]);
  expect(replies(state)[0].content).toMatch(message);
});

test("however an object is wrapped, it takes its own names and no other", () => {
  const wrappers = [
    (schema) => ({ allOf: [schema, true] }),
    (schema) => ({ anyOf: [schema, false, TEXT, { not: {} }] }),
    (schema) => ({ oneOf: [{ const: null }, schema] }),
    (schema) => object({}, { allOf: [schema] }),
    (schema, index) => ({ $ref: `#n${index}`, $defs: { n: { $anchor: `n${index}`, allOf: [schema] } } }),
  ];
  const property = fc.property(fc.array(fc.constantFrom(...wrappers), { maxLength: 8 }), (chosen) => {
    const schema = v(chosen.reduce((inner, wrap, index) => wrap(inner, index), A()));
    expect(findUndeclared(schema, EXTRA)).toEqual(["v.extra"]);
  });
  fc.assert(property, { seed: 13 });
});

test.each([
  ["4", z],
  ["3", z3],
])("in zod %s, a name that only another branch takes is refused, not dropped", async (_, zod) => {
  const options = (shape) => zod.object(shape).optional();
  const step = zod.discriminatedUnion("kind", [
    zod.object({ kind: zod.literal("drop"), with: options({ force: zod.boolean() }) }),
    zod.object({ kind: zod.literal("move"), dryRun: zod.boolean(), with: options({ slow: zod.boolean() }) }),
  ]);
  const renamed = zod.object({ code: zod.number() }).transform(({ code }) => ({ id: code }));
  const who = zod.union([zod.object({ id: zod.number() }), zod.object({ mail: zod.string() }), renamed]);
  const schema = zod.object({ steps: zod.array(step).optional(), who: who.optional() });
  for (const [args, name] of [
    [{ steps: [{ kind: "drop", dryRun: true }] }, "steps[0].dryRun"],
    [{ steps: [{ kind: "drop", with: { force: true, slow: true } }] }, "steps[0].with.slow"],
    [{ who: { id: 1, mail: "a@team.example" } }, "who.mail"],
  ]) {
    const { state, runs } = await play(WAYS_IN, schema, args);
    expect([codes(state), runs]).toEqual([["undeclared_argument"], []]);
    expect(replies(state)[0].content).toContain(`"${name}"`);
  }
  const { runs } = await play(WAYS_IN, schema, { steps: [{ kind: "drop", dryRun: null }], who: { code: 7 } });
  expect(runs).toEqual([{ steps: [{ kind: "drop" }], who: { id: 7 } }]);
});
