// Activity on a million records, on each database. Every answer should come within a second.
// BENCH_RECORDS sets another size, and `node bench/activity.js SQLite` picks one database.
import { join } from "node:path";
import { openCore } from "../dist/internals/service.js";
import { asked, claimed, ended, signed } from "../tests/activity/entries.js";
import { newKey, POSTGRES_FOLDER, startPostgres } from "../tests/support/postgres-server.js";
import { printTable, race, scratchFolder } from "./support/measure.js";

const RECORDS = Number(process.env.BENCH_RECORDS ?? 1_000_000);
const TARGET_MS = 1000;
const DAY_MS = 86_400_000;
const START = Date.now() - 90 * DAY_MS;

/** Nearly every call is one record, which gives the most rows. One agent, one user and one tool make most of them. */
function recordsOf(n, at) {
  const call = {
    agent: n % 10 ? "support" : "billing",
    user: n % 4 ? "ada" : `user ${n % 5000}`,
    tool: n % 3 ? "read_file" : `tool_${n % 31}`,
    thread: `thread ${Math.floor(n / 50)}`,
    task: `task ${n}`,
  };
  const kept = { args: { path: `src/file-${n}.ts` } };
  if (n % 29 === 0)
    return [asked(call, at), signed(call, at, "bo"), claimed(call, at, ["bo"]), ended(call, at, "ran")];
  return [
    n % 17 ? ended(call, at, "ran", { kept }) : ended(call, at, "refused", { kept, reason: "no_policy" }),
  ];
}

const FILTERS = {
  none: {},
  "last day": { from: Date.now() - DAY_MS },
  "busiest agent": { agent: "support" },
  "busiest user": { user: "ada" },
  "no such user": { user: "nobody" },
  "busiest tool": { tool: "read_file" },
  refused: { state: "refused" },
  "no such state": { state: "paused" },
  approver: { approver: "bo" },
  "no such approver": { approver: "nobody" },
  "all at once": { agent: "support", user: "ada", tool: "read_file", state: "ran", approver: "bo" },
  thread: { agent: "support", thread: "thread 7" },
};

async function measure(name, store) {
  const core = await openCore(store);
  for (let [n, count] = [0, 0]; count < RECORDS; ) {
    const batch = [];
    while (batch.length < 5000)
      batch.push(...recordsOf(n++, START + Math.floor(((count + batch.length) / RECORDS) * 89 * DAY_MS)));
    count += batch.length;
    await core.journal.record(...batch);
  }
  const began = performance.now();
  await core.activity.catchUp();
  const seconds = (performance.now() - began) / 1000;
  const rows = [];
  for (const [filter, given] of Object.entries(FILTERS)) {
    const contenders = {
      "page ms": () => core.activity.page(given),
      "summary ms": () => core.activity.summary(given),
    };
    const times = await race(contenders, { rounds: 3, warmUp: 0 });
    if (Math.max(...Object.values(times)) > TARGET_MS) process.exitCode = 1;
    rows.push({ filter, ...times });
  }
  const { calls } = (await core.activity.summary()).total;
  printTable(
    `${name}: ${RECORDS} records of ${calls} calls, indexed from nothing in ${seconds.toFixed(0)} s`,
    rows,
  );
  await core.close();
}

const wants = (name) => (process.argv[2] ?? name) === name;
if (wants("SQLite")) await measure("SQLite", { home: join(scratchFolder(), "home") });
if (wants("PostgreSQL") && POSTGRES_FOLDER) {
  const server = await startPostgres();
  await measure("PostgreSQL", { database: await server.newDatabase(), key: newKey() }).finally(server.stop);
}
