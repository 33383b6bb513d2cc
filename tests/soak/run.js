// Runs the soak's parts in order, and stops at the first that fails. See docs/soak.md.
import "../support/loopback-only.js";
import assert from "node:assert/strict";
import { createHash, randomInt } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { newKey, startPostgres } from "../support/postgres-server.js";
import { hangingService, lyingService } from "./bad-service.js";
import { requestBodies } from "./bodies.js";
import { loadJails } from "./jails.js";
import { killAgents, killReplicas } from "./kills.js";
import { loadEmbedded, loadShared } from "./load.js";
import { corruptDatabase, fullDisk, jumpingClock, lockedDatabase, restartedPostgres } from "./outages.js";
import { parsers } from "./parsers.js";

const text = { type: "string" };
const { values: flags } = parseArgs({
  options: { short: { type: "boolean" }, seed: text, only: text, kills: text, calls: text },
});

function count(name, short, full) {
  const value = Number(flags[name] ?? (flags.short ? short : full));
  assert(Number.isSafeInteger(value) && value > 0, `--${name} takes a whole number above 0.`);
  return value;
}

const seed = count("seed", 1, randomInt(1, 2 ** 31));
const sizes = {
  kills: Math.ceil(count("kills", 4, 1000) / 4),
  calls: count("calls", 4000, 100_000),
  bodiesARoute: flags.short ? 10 : 200,
  maxBodyBytes: flags.short ? 2 ** 17 : 2 ** 24,
  jailed: flags.short ? 4 : 200,
  texts: flags.short ? 200 : 5000,
};
const scratch = mkdtempSync(join(tmpdir(), "callseal-soak-"));
process.env.NODE_OPTIONS = `--import=${new URL("../support/loopback-only.js", import.meta.url)}`;
process.env.NODE_COMPILE_CACHE = join(scratch, "compiled");

let postgres;
const onSqlite = () => ({ home: join(mkdtempSync(join(scratch, "store-")), "home") });
async function onPostgres() {
  postgres ??= await startPostgres();
  return { database: await postgres.newDatabase(), key: newKey() };
}

const parts = [
  ["kills: agents, SQLite", killAgents, onSqlite],
  ["kills: agents, PostgreSQL", killAgents, onPostgres],
  ["kills: replicas, SQLite", killReplicas, onSqlite],
  ["kills: replicas, PostgreSQL", killReplicas, onPostgres],
  ["outages: full disk", fullDisk, onSqlite],
  ["outages: locked database", lockedDatabase, onSqlite],
  ["outages: corrupt database", corruptDatabase, onSqlite],
  ["outages: jumping clock", jumpingClock, onSqlite],
  ["outages: hanging service", hangingService, onSqlite],
  ["outages: lying service", lyingService, onSqlite],
  // PostgreSQL is the stricter about text and numbers.
  ...(flags.short ? [] : [["bodies: SQLite", requestBodies, onSqlite]]),
  ["bodies: PostgreSQL", requestBodies, onPostgres],
  ["load: shared service", loadShared, onPostgres],
  // The last to use PostgreSQL, which it leaves stopped.
  ["outages: restarted PostgreSQL", restartedPostgres, onPostgres],
  ["parsers", parsers, onSqlite],
  ["load: embedded", loadEmbedded, onSqlite],
  ["load: sandboxes and containers", loadJails, onSqlite],
].filter(([name]) => name.includes(flags.only ?? ""));

/** Whole numbers below a bound. Each part has its own stream, so that it repeats when run alone. */
function randomFor(name) {
  let drawn = 0;
  return (bound) => createHash("sha256").update(`${seed} ${name} ${drawn++}`).digest().readUInt32BE() % bound;
}

async function end(error) {
  if (error) console.error(error, `\nThe soak failed. Repeat it with --seed ${seed}.`);
  await postgres?.stop();
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
  process.exit(error ? 1 : 0);
}

process.once("uncaughtException", end);
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => end(`Stopped by ${signal}.`));
assert(parts.length > 0, `No part's name has "${flags.only}" in it.`);
console.log(`Seed ${seed}`);
for (const [name, part, newStore] of parts) {
  const started = performance.now();
  const limitMs = 120_000 + sizes.kills * 5000 + sizes.calls * 5;
  const limit = setTimeout(end, limitMs, `"${name}" did not end in time.`);
  const summary = await part({ ...sizes, limitMs, seed, scratch, random: randomFor(name) }, await newStore());
  clearTimeout(limit);
  console.log(`ok ${name} (${((performance.now() - started) / 1000).toFixed(1)} s): ${summary}`);
}
await end();
