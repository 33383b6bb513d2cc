// Reading a chain a page at a time, with each record checked against the one before.
import { CallsealError } from "../errors.js";
import { all, type SqlTask } from "../store/sql.js";
import { extend, type Head, threadColumn } from "./chain.js";
import type { AuditEntry } from "./events.js";

interface RecordRow {
  seq: number;
  at: number;
  thread: string | null;
  body: string;
  hash: string;
}

export interface Link {
  head: Head;
  entry: AuditEntry;
}

export const PAGE_SIZE = 200;

export function broken(writer: string, seq: number, problem: string): CallsealError {
  return new CallsealError("verification_failed", `Record ${seq} of writer ${writer}: ${problem}`);
}

export function recordsAfter({ writer, seq }: Head, lastSeq: number): SqlTask<RecordRow[]> {
  return all<RecordRow>`select seq, at, thread, body, hash from audit_log
    where writer = ${writer} and seq > ${seq} and seq <= ${lastSeq} order by seq limit ${PAGE_SIZE}`;
}

export function* links(from: Head, rows: readonly RecordRow[]): Generator<Link> {
  const { writer } = from;
  let head = from;
  for (const row of rows) {
    head = extend(head, row.body);
    if (row.seq !== head.seq) throw broken(writer, head.seq, "it is missing.");
    if (row.hash !== head.hash) throw broken(writer, head.seq, "it was edited or moved.");
    const entry: AuditEntry = JSON.parse(row.body);
    if (row.at !== entry.at || row.thread !== threadColumn(entry.thread)) {
      throw broken(writer, head.seq, "its time or thread was edited.");
    }
    yield { head, entry };
  }
}
