import fc from "fast-check";
import { expect, test } from "vitest";
import { knownValueFinder } from "../../dist/internals/policy.js";
import { madeUp, madeUpPem } from "./made-up.js";

const SEEDED = { seed: 5, numRuns: 60 };
const value = `${madeUp(12)} "é/+?>>~😀${madeUp(5, 1)}`;
const find = knownValueFinder({ db: value });
const escaped = (text) => JSON.stringify(text).slice(1, -1);
const hex = (text) => Buffer.from(text).toString("hex");
const unicodeEscaped = (text) =>
  text.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
const values = fc
  .string({ unit: fc.constantFrom(...'aZ4n1%\\"/+ \n.(é😀'), minLength: 6, maxLength: 70, size: "max" })
  .map((middle) => `k${middle}q`);

test.each([
  ["raw", value],
  ["json", escaped(value)],
  ["json", escaped(escaped(value))],
  ["json", unicodeEscaped(value)],
  ["url", encodeURIComponent(value)],
  ["url", encodeURIComponent(encodeURIComponent(value))],
  ["url", new URLSearchParams({ v: value }).toString().slice(2)],
  ["html", value.replace('"', "&quot;").replaceAll(">", "&gt;")],
  ["html", value.replace('"', "&amp;#034;").replace("😀", "&#x1F600;")],
  ["hex", hex(value)],
  ["hex", hex(value).toUpperCase()],
  ["base64", Buffer.from(value).toString("base64")],
  ["base64", Buffer.from(value).toString("base64url")],
  ["base64", encodeURIComponent(Buffer.from(value).toString("base64"))],
  ["base64", Buffer.from(value).toString("base64").replace(/.{20}/, "$&\n")],
])("finds the %s form %j", (encoding, written) => {
  expect(find(`a: ${written} b`)).toEqual([{ start: 3, end: 3 + written.length, name: "db", encoding }]);
});

test("finds any mix of spellings", () => {
  const percent = (character) => hex(character).replace(/../g, "%$&");
  const ways = [
    (same) => same,
    escaped,
    unicodeEscaped,
    percent,
    (character) => percent(character).toUpperCase(),
  ];
  const holds = (secret, choices) => {
    const written = [...secret].map((character) => choices.next().value(character)).join("");
    expect(knownValueFinder({ secret })(`(${written})`)).toMatchObject([
      { start: 1, end: written.length + 1 },
    ]);
  };
  fc.assert(fc.property(values, fc.infiniteStream(fc.constantFrom(...ways)), holds), SEEDED);
});

test("covers every base64 character that holds a bit of the value, at each alignment", () => {
  const holds = (secret, before, after, alphabet) => {
    const text = Buffer.from("-".repeat(before) + secret + "-".repeat(after)).toString(alphabet);
    const [{ start, end }] = knownValueFinder({ secret })(text);
    expect(start).toBe(Math.floor((before * 8) / 6));
    expect(end).toBeGreaterThanOrEqual(Math.ceil(((before + Buffer.byteLength(secret)) * 8) / 6));
  };
  fc.assert(fc.property(values, fc.nat(5), fc.nat(3), fc.constantFrom("base64", "base64url"), holds), SEEDED);
});

test("finds a value's ampersand escaped or not, at every place", () => {
  for (const length of [1, 46, 47, 48]) {
    const secret = `${madeUp(length)}&amp;<'`;
    const html = secret.replace("&", "&amp;").replace("<", "&lt;").replace("'", "&#39;");
    const findIt = knownValueFinder({ secret });
    for (const written of [secret, html, html.replaceAll("&", "\\u0026")])
      expect(findIt(written)).toMatchObject([{ start: 0, end: written.length }]);
  }
});

test("finds a long value whole, and not a near miss", () => {
  const pem = madeUpPem().repeat(4);
  const findPem = knownValueFinder({ pem });
  expect(findPem(JSON.stringify(pem))).toMatchObject([{ start: 1, end: escaped(pem).length + 1 }]);
  expect(findPem(`${pem.slice(0, -1)}!`)).toEqual([]);
});

test("the longer of two values wins, and handles and empty values never match", () => {
  const short = "0a".repeat(8);
  const findEither = knownValueFinder({ short, long: `${short}zz`, empty: "" });
  expect(findEither(`${short}zz <SECRET:short:${short}${short}> ${short}`).map(({ name }) => name)).toEqual([
    "long",
    "short",
  ]);
});
