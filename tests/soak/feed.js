// The child of the `parsers` part. It fails on the first input that is slow, throws, or gets the wrong answer.
import assert from "node:assert/strict";
import fc from "fast-check";
import { READERS } from "./readers.js";

/** The shell walk gives up after two seconds. */
const MAX_CPU_MS = 3000;
const SHORT_TEXTS_FOR_A_LONG_ONE = 100;

const { folder, seed, texts } = JSON.parse(process.argv[2]);
let [slowest, limitCount] = [0, 0];

/** By CPU time, which other work on the machine changes little. */
async function timed(what, read) {
  const before = process.cpuUsage();
  const answer = await read();
  const { user, system } = process.cpuUsage(before);
  const ms = Math.round((user + system) / 1000);
  assert(ms < MAX_CPU_MS, `${what} took ${ms} ms.`);
  slowest = Math.max(slowest, ms);
  return answer;
}

async function feedGenerated(name, { read, size, frames, pieces }) {
  const frame = fc.constantFrom(...frames);
  const run = (minLength, maxLength) =>
    fc.array(fc.constantFrom(...pieces), { minLength, maxLength, size: "max" }).map((each) => each.join(""));
  async function answers(outside, inside) {
    assert.match(await timed(name, () => read(outside.replace("…", () => inside))), /^ok$|^[a-z_]+: \S/);
  }
  // One piece many times, then perhaps another as often, is the shape that finds super-linear work.
  function answersRepeated(outside, opening, middle, closing) {
    const times = Math.floor((size - 100) / (opening.length + closing.length));
    return answers(outside, opening.repeat(times) + middle + closing.repeat(times));
  }
  const short = fc.asyncProperty(
    frame,
    fc.oneof({ arbitrary: run(0, 30), weight: 4 }, fc.string({ unit: "binary" })),
    answers,
  );
  await fc.assert(short, { seed, numRuns: texts, endOnFailure: true });
  const long = fc.asyncProperty(frame, run(1, 2), run(0, 1), run(0, 1), answersRepeated);
  await fc.assert(long, { seed, numRuns: texts / SHORT_TEXTS_FOR_A_LONG_ONE, endOnFailure: true });
}

for (const [name, open] of Object.entries(READERS)) {
  const reader = open(folder);
  for (const [what, [limit, readOfSize, refusal, times = 50]] of Object.entries(reader.limits)) {
    assert.equal(
      await timed(`The greatest ${what}`, () => readOfSize(limit)),
      "ok",
      `The greatest ${what} was refused.`,
    );
    assert.match(await timed(`${times} times the ${what}`, () => readOfSize(limit * times)), refusal);
    limitCount++;
  }
  await feedGenerated(name, reader);
}
console.log(
  `${limitCount} limits, ${texts} generated texts for each reader, and ${slowest} ms for the slowest`,
);
