// Which conversations have met untrusted content, and which memories they wrote. No mark is ever cleared.
import { sha256 } from "#crypto";
import type { Log } from "../../audit/journal.js";
import type { Finding } from "../../content/scan/finding.js";
import { higherRisk, riskOf } from "../../content/untrusted/risk.js";
import { overRows } from "../../store/rows.js";
import { all, first, run, type SqlTask } from "../../store/sql.js";
import type { Mark, Marking, MemoryUse } from "../shapes.js";

const MAX_SOURCES = 1000;
const MAX_KEPT_FINDINGS = 100;
const MEMORY_SOURCE = "long-term memory";

interface Marked {
  mark: Mark;
  findings: Finding[];
  strikes: number;
}

export function threadKey(agent: string, thread: string): string {
  return sha256(JSON.stringify([agent, thread]));
}

export function* findMarked(agent: string, thread: string): SqlTask<Marked | undefined> {
  const row = yield* first<{ mark: string; findings: string; strikes: number }>`
    select mark, findings, strikes from marks where thread_key = ${threadKey(agent, thread)}`;
  return row && { mark: JSON.parse(row.mark), findings: JSON.parse(row.findings), strikes: row.strikes };
}

const nameOf = ({ id, evidenceHash }: Finding): string => `${id} ${evidenceHash}`;
const isHigh = ({ severity }: Finding): boolean => severity === "high";

export function* addMark(agent: string, marking: Marking, log: Log): SqlTask<Mark> {
  const { thread, source } = marking;
  const before = yield* findMarked(agent, thread);
  const { sources = [], cleanTurns = marking.cleanTurns, risk: was = "normal" } = before?.mark ?? {};
  const known = new Set(before?.findings.map(nameOf));
  const fresh = marking.findings.filter((finding) => !known.has(nameOf(finding)));
  const strikes = (before?.strikes ?? 0) + Number(fresh.some(isHigh));
  const risk = higherRisk(higherRisk(was, marking.risk), riskOf(fresh, strikes));
  const isNewSource = !sources.includes(source) && sources.length < MAX_SOURCES;
  const mark = { sources: isNewSource ? [...sources, source] : sources, cleanTurns, risk };
  const kept = [...(before?.findings ?? []), ...fresh]
    .sort((a, b) => Number(isHigh(b)) - Number(isHigh(a)))
    .slice(0, MAX_KEPT_FINDINGS);
  yield* run`insert into marks (thread_key, mark, findings, strikes, at)
    values (${threadKey(agent, thread)}, ${JSON.stringify(mark)}, ${JSON.stringify(kept)}, ${strikes}, ${Date.now()})
    on conflict (thread_key) do update
      set mark = excluded.mark, findings = excluded.findings, strikes = excluded.strikes, at = excluded.at`;
  if (!before) log({ kind: "marked", agent, thread, tool: source });
  for (const { provenance, ...finding } of fresh) {
    log({ kind: "finding", agent, thread, ...finding, provenance: { tool: provenance } });
  }
  if (risk !== was) log({ kind: "risk_changed", agent, thread, state: risk });
  return mark;
}

/** Drops old marks' findings, and counts the marks. A high one stays, so that meeting it again is no second strike. */
export function* pruneFindings(time: number, limit: number): SqlTask<number> {
  const rows = yield* all<{ thread_key: string; findings: string }>`
    select thread_key, findings from marks where at < ${time} limit ${limit}`;
  for (const { thread_key: key, findings } of rows) {
    const high = JSON.stringify(JSON.parse(findings).filter(isHigh));
    yield* run`update marks set findings = ${high}, at = null where thread_key = ${key}`;
  }
  return rows.length;
}

const selectMemories = overRows<{ item: string }>(
  `with wanted (item) as (values ...)
    select item from wanted where (select count(*) from marked_memories where item = wanted.item) > 0`,
);
const insertMemories = overRows("insert into marked_memories (item) values ... on conflict do nothing");

/** Memories belong to no agent, because several may share one store. True when an untrusted one was read. */
export function* useMemory(agent: string, use: MemoryUse, log: Log): SqlTask<boolean> {
  const { thread, read, written } = use;
  const untrusted = (yield* selectMemories(read.map((item) => [item]))).length > 0;
  if (untrusted) yield* addMark(agent, { thread, source: MEMORY_SOURCE, cleanTurns: [], findings: [] }, log);
  if (written.length > 0 && (use.exposed || (yield* findMarked(agent, thread)))) {
    yield* insertMemories(written.map((item) => [item]));
  }
  return untrusted;
}
