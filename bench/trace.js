// A process's first export of one thread's trace, from a log of a million records.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { exportTrace, openCore, run } from "../dist/internals/service.js";

const RECORDS = Number(process.env.BENCH_RECORDS ?? 1_000_000);
const WRITERS = 100;
const TARGET_MS = 1000;
const home = mkdtempSync(join(tmpdir(), "callseal-bench-"));

/** Fifty threads of 20 calls run at a time. "long" has 200 calls, spread over the whole log. */
function call(index) {
  const thread = index % (RECORDS / 200) === 7 ? "long" : `${Math.floor(index / 1000)}-${index % 50}`;
  const kept = { args: { id: `order-${index}` }, verdict: "allow" };
  const result = { verdict: "allow", reason: "allowed", outcome: "ran", ms: 1 };
  return { kind: "call", agent: "shop", thread, task: `task-${index}`, tool: "get_order", kept, ...result };
}

async function withCore(work) {
  const core = await openCore({ home });
  return work(core).finally(core.close);
}

function firstExport(label, thread) {
  return withCore(async (core) => {
    const start = performance.now();
    const { events } = await exportTrace(core, thread);
    const ms = Math.round(performance.now() - start);
    console.log(`${label}, ${events.at(-1).data.records} records: ${ms} ms`);
    return ms;
  });
}

try {
  let index = 0;
  for (let writer = 1; writer <= WRITERS; writer++) {
    // Each process ends in the middle of a page.
    const end = Math.min(RECORDS, (writer * RECORDS) / WRITERS + (writer % 2) * 100);
    await withCore(async ({ journal }) => {
      while (index < end) journal.record(call(index++));
    });
  }
  const times = [
    await firstExport("A thread", "10-3"),
    await firstExport("A thread spread over the log", "long"),
  ];
  await withCore(({ journal }) => journal.commit(() => run`delete from audit_pages`));
  await firstExport("Once, in a log with no summaries", "10-3");
  times.push(await firstExport("The next process", "10-4"));
  if (Math.max(...times) > TARGET_MS) process.exitCode = 1;
} finally {
  rmSync(home, { recursive: true });
}
