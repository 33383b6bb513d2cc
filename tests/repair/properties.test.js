import { AIMessageChunk } from "@langchain/core/messages";
import fc from "fast-check";
import { expect, test } from "vitest";
import { z } from "zod";
import { readArguments } from "../../dist/internals/policy.js";
import { openSeal, spyTool } from "../support/agents.js";

const text = fc.oneof(fc.string(), fc.constantFrom("None", "a{2,}", "```", "it's", "// x", "\\", '"}', "\n"));
const leaf = fc.oneof(text, fc.integer(), fc.boolean(), fc.constant(null));
const value = fc.oneof(
  leaf,
  fc.array(leaf, { maxLength: 2 }),
  fc.record({ inner: leaf }, { noNullPrototype: true }),
);
const args = fc.record({ a: value, b: value }, { noNullPrototype: true });

function python(given) {
  if (typeof given === "string") return `'${JSON.stringify(given).slice(1, -1).replaceAll("'", "\\'")}'`;
  if (Array.isArray(given)) return `[${given.map(python)}]`;
  if (given === null || typeof given !== "object")
    return { true: "True", false: "False", null: "None" }[given] ?? String(given);
  return `{${Object.entries(given).map(([key, item]) => `'${key}': ${python(item)}`)}}`;
}

const spelling = fc.constantFrom(
  JSON.stringify,
  python,
  (given) => `\`\`\`json\r\n${JSON.stringify(given, null, 1)}\r\n\`\`\``,
  (given) => `Here it is: ${JSON.stringify(given).slice(0, -1)}, /* } */ }`,
  ({ a, b }) => `note(a=${python(a)}, b=${JSON.stringify(b)})`,
);

function runner() {
  const tool = spyTool("note", z.object({ a: z.any(), b: z.any() }).partial());
  const node = openSeal({ tools: { note: { risk: "read" } } }).toolNode([tool]);
  return async (raw) => {
    const message = new AIMessageChunk({
      content: "",
      tool_call_chunks: [{ id: "1", name: "note", args: raw }],
    });
    expect(await node([message], {})).toHaveLength(1);
    return tool.runs.splice(0);
  };
}

test("no proper prefix of a call runs", async () => {
  const run = runner();
  const property = fc.asyncProperty(args, spelling, async (given, spell) => {
    const whole = spell(given);
    for (let end = 0; end < whole.length; end++) expect(await run(whole.slice(0, end))).toEqual([]);
  });
  await fc.assert(property, { seed: 6, numRuns: 40 });
});

test("repair never changes a value", async () => {
  const run = runner();
  const property = fc.asyncProperty(args, spelling, async (given, spell) => {
    expect(await run(spell(given))).toEqual([given]);
  });
  await fc.assert(property, { seed: 6, numRuns: 300 });
});

test("repair gives up early on a text of millions of tokens", () => {
  expect(readArguments(`{a:[${"1,".repeat(600_000)}]}`, "note")).toEqual({
    problem: "The text is too long to repair.",
  });
});

test.each([
  '{"a":1 2}',
  '{"a":[1,2,...]}',
  '{"a":1}{"a":2}',
  '{"a":1}, "b":2',
  "{a:1,'a':2}",
  '{"a":[,]}',
  "other(a=1)",
  '[{"a":1}]',
])("%s is not guessed at", async (raw) => expect(await runner()(raw)).toEqual([]));
