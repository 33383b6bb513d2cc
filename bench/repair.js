// Reading a call's text, beside JSON.parse on the valid text of the same size. The peer repairs nothing.
import assert from "node:assert/strict";
import { againstPeer } from "./support/apart.js";
import { notes } from "./support/inputs.js";
import { printTable } from "./support/measure.js";

const SIZES = [10, 100, 1000].map((size) => ({ size, rounds: 5, warmUp: size < 100 ? 20 : 0 }));
const READABLE = {
  valid: (json) => json,
  "unquoted keys": (json) => json.replace(/"(id|note)":/g, "$1:"),
  fenced: (json) => `\`\`\`json\n${json}\n\`\`\``,
};
const REFUSED = {
  "cut off": (json) => json.slice(0, -10),
  "open comments": (json) => `{${"/* ".repeat(json.length / 3)}`,
  prose: (json) => notes(json.length),
};
const SHAPES = { ...READABLE, ...REFUSED };

const compare = await againstPeer(import.meta.url, async ({ shape, sealed }, kB) => {
  const lines = notes(kB * 800).split("\n");
  const json = JSON.stringify({ rows: lines.map((note, id) => ({ id, note })) });
  if (!sealed) return () => assert.equal(JSON.parse(json).rows.length, lines.length);
  const { readArguments } = await import("../dist/internals/policy.js");
  const text = SHAPES[shape](json);
  const rows = shape in READABLE ? lines.length : undefined;
  return () => assert.equal(readArguments(text, "note").args?.rows.length, rows);
});

const rows = [];
for (const shape of Object.keys(SHAPES)) rows.push(...(await compare({ shape }, SIZES)));
printTable("Reading a call's text beside JSON.parse, by kB", rows);
