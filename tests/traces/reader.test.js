import { readFileSync } from "node:fs";
import { inspect } from "node:util";
import { readTrace } from "callseal/verify";
import fc from "fast-check";
import { expect, test } from "vitest";
import { callseal, saved } from "./support.js";

const read = (document) => readTrace(JSON.stringify(document));

test("it takes each spelling of the fields, and prefers a top-level list", () => {
  const events = [{ type: "Scanner-Finding" }, { event_type: "policy_decision" }, { kind: 4 }, null];
  expect(read({ session: { id: "s" }, trace_version: 2, events })).toMatchObject({
    sessionId: "s",
    version: "2",
    findings: [events[0]],
    decisions: [events[1]],
  });
  expect(read({ events, findings: [], policyDecisions: [1, 2] }).summary()).toBe(
    "OpenAgentFence trace\nSession: unknown\nFindings: 0\nDecisions: 2",
  );
});

test("only raw access shows a secret-named field, or goes past depth 64", () => {
  const deep = JSON.parse(`${"[".repeat(70)}"hush"${"]".repeat(70)}`);
  const trace = read({
    Token: "hush",
    deep,
    events: [{ kind: "finding decision", data: { "X-Api-Key": "hush" } }],
  });
  const views = [trace, trace.events, trace.findings, trace.decisions, trace.redacted(), trace.get("Token")];
  expect(inspect(views, { depth: null })).not.toContain("hush");
  expect(trace.get("deep").flat(99)).toEqual(["[depth-limited]"]);
  expect(trace.rawEvents[0].data).toEqual({ "X-Api-Key": "hush" });
});

test.each([
  ["a duplicate key", '{"hush":1,\n "\\u0068ush":2}', "line 2, column 2: there is a duplicate key"],
  ["NaN", '{"hush":NaN}', "NaN"],
  ["an overflow", '{"hush":1e999}', "too large"],
  ["a cut file", '{"hush":"hush', "ends too soon"],
  ["JSON Lines", '{"hush":1}\n{}', "more follows"],
  ["a comment, in a file with CR", '{\r"id": 1\r// hush\r}', "line 3, column 1: JSON has no comments"],
  ["a code fence", '```json\n{"hush":1}\n```', "code fence"],
  ["a list", '["hush"]', "one JSON object"],
  ["deep nesting", "[".repeat(100_000), "nested"],
  ["UTF-16", Buffer.from("\ufeff{}", "utf16le"), "UTF-8"],
  ["9 MiB", " ".repeat(9 * 2 ** 20), "larger than 8388608"],
])("it refuses %s, and quotes nothing", (_name, content, cause) => {
  expect(() => readTrace(content)).toThrow(cause);
  expect(() => readTrace(content)).not.toThrow("hush");
});

test.each(["\n", "\r\n", "\r"])("it reads a file with %j, a byte-order mark, tabs and blank lines", (end) => {
  const text = ["\ufeff", "{", '\t"id":\t"é"', "}", "", ""].join(end);
  for (const content of [text, Buffer.from(text)]) expect(readTrace(content).raw).toEqual({ id: "é" });
});

test("it reads what JSON.parse reads, and refuses the rest in its own words", () => {
  const noise = fc.constantFrom("", ...'"\\,:[]{}0-.e \n');
  const property = fc.property(
    fc.json({ stringUnit: "binary" }),
    fc.nat(),
    noise,
    (json, place, inserted) => {
      const at = place % json.length;
      const text = `{"v":${json.slice(0, at)}${inserted}${json.slice(at)}}`.toWellFormed();
      let expected;
      try {
        expected = JSON.parse(text);
      } catch {
        return void expect(() => readTrace(text)).toThrow(/^Invalid JSON at line/);
      }
      fc.pre(!inspect(expected, { depth: null }).includes("Infinity"));
      expect(readTrace(text).raw).toEqual(expected);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test("the command keeps a trace's text as text, and exits 0, 1 or 2", async () => {
  const text = "</pre><script>x</script>\u001b\u202e";
  const file = saved({
    id: text,
    events: [{ kind: text, timestamp: text, data: { verdict: text, tool: text, cookie: "hush" } }],
  });
  const { status, stdout } = await callseal("trace", file, "--html", `${file}.html`);
  expect([status, stdout.split("\n")[1]]).toEqual([0, "Session: </pre><script>x</script>??"]);
  const page = readFileSync(`${file}.html`, "utf8");
  expect(page).toContain("&lt;script&gt;");
  for (const unsafe of ["<script", "hush", "\u001b", "\u202e"]) expect(page).not.toContain(unsafe);
  const bad = [
    [file, "--max-bytes", "9"],
    [file, "--html", file],
    [`${file}x`],
    [file, "--max-bytes", "0"],
    [],
  ];
  const results = await Promise.all(bad.map((args) => callseal("trace", ...args)));
  expect(results.map((result) => result.status)).toEqual([1, 1, 1, 2, 2]);
});
