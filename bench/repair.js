import { readArguments } from "../dist/gate/repair/read.js";
import { printTable, race } from "./support/measure.js";

const SHAPES = {
  valid: (size) => `{"a":[${'"word",'.repeat(size / 7)}1]}`,
  repaired: (size) => `{'a':[${"'word',".repeat(size / 7)}]}`,
  "cut off": (size) => `{"a":[${'"word",'.repeat(size / 7)}`,
  "open comments": (size) => `{${"/* ".repeat(size / 3)}`,
  prose: (size) => "word ".repeat(size / 5),
};

const rows = [];
for (const [shape, make] of Object.entries(SHAPES)) {
  const row = { shape };
  for (const size of [50, 10_000, 100_000, 1_000_000]) {
    const text = make(size);
    const repeats = Math.ceil(20_000 / size);
    const read = () => Array.from({ length: repeats }, () => readArguments(text, "note"));
    row[`${size} B`] = ((await race({ read }, { rounds: 3 })).read * 1000) / repeats;
  }
  rows.push(row);
}
printTable("Reading a call's text, in microseconds", rows);
