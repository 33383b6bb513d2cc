import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { peakMiB } from "./peak.js";

export function median(values) {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

/**
 * Calls `time(name)` in turns, in rotating order, so that drift falls on all alike. Gives each name's times.
 * For a quick look, the variable BENCH_ROUNDS caps the rounds.
 */
export async function inTurns(names, time, { rounds, warmUp = 2 }) {
  const times = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = -warmUp; round < Math.min(rounds, process.env.BENCH_ROUNDS || rounds); round++) {
    for (let turn = 0; turn < names.length; turn++) {
      const name = names[(turn + round + warmUp) % names.length];
      const ms = await time(name);
      if (round >= 0) times[name].push(ms);
    }
  }
  return times;
}

/** Runs the contenders in turns, in this process. Gives each one's median ms. */
export async function race(contenders, options) {
  async function time(name) {
    const start = performance.now();
    await contenders[name]();
    return performance.now() - start;
  }
  const times = await inTurns(Object.keys(contenders), time, options);
  return Object.fromEntries(Object.entries(times).map(([name, values]) => [name, median(values)]));
}

let scratch;

/** A folder that is removed at exit. */
export function scratchFolder() {
  if (!scratch) {
    scratch = mkdtempSync(join(tmpdir(), "callseal-bench-"));
    process.once("exit", () => rmSync(scratch, { recursive: true, force: true }));
  }
  return mkdtempSync(join(scratch, "/"));
}

export function printTable(title, rows) {
  const round = (value) => (typeof value === "number" ? Number(value.toPrecision(3)) : value);
  console.log(`\n${title}`);
  console.table(
    rows.map((row) => Object.fromEntries(Object.entries(row).map(([key, value]) => [key, round(value)]))),
  );
  if (!/MiB|MB/.test(Object.keys(rows[0] ?? {}).join()))
    console.log(`Peak memory so far, of all contenders together: ${Math.round(peakMiB())} MiB`);
}
