import { sha256 } from "#crypto";
import type { Signer } from "../store/key-file.js";
import { overRows } from "../store/rows.js";
import { run, type SqlTask } from "../store/sql.js";
import type { AuditEntry } from "./events.js";

const AUDIT_VERSION = "callseal.audit.v1";
const MAX_INDEXED_LENGTH = 500;

/** The end of one writer's hash chain. */
export interface Head {
  writer: string;
  seq: number;
  hash: string;
}

export function emptyChain(writer: string): Head {
  return { writer, seq: 0, hash: sha256(`${AUDIT_VERSION}\n${writer}`) };
}

export function extend(head: Head, body: string): Head {
  return { writer: head.writer, seq: head.seq + 1, hash: sha256(`${head.hash}\n${body}`) };
}

export function headPayload({ writer, seq, hash }: Head): Uint8Array {
  return Buffer.from(JSON.stringify([AUDIT_VERSION, writer, seq, hash]));
}

/** A thread's value in the indexed column. Quoting makes any name SQL text, and hashing fits a long one in an index. */
export function threadColumn(thread: string | undefined): string | null {
  if (thread === undefined) return null;
  const quoted = JSON.stringify(thread);
  return quoted.length > MAX_INDEXED_LENGTH ? sha256(quoted) : quoted;
}

const insertRecords = overRows(
  "insert into audit_records (writer, seq, at, thread, body, hash, args_id) values ...",
);

/** `body` is hashed, and `stored` is written. The view `audit_log` turns the second back into the first. */
function textsOf(entry: AuditEntry): { body: string; stored?: string; argsId?: string } {
  if (!("shared" in entry && entry.shared)) return { body: JSON.stringify(entry) };
  const { id, json } = entry.shared;
  const body = JSON.stringify({ ...entry, shared: undefined });
  // The view would replace the id wherever it stood.
  return body.includes(id) ? { body } : { body, stored: body.replace(json, `"${id}"`), argsId: id };
}

/** Adds entries to a chain and signs its new head. */
export function* append(from: Head, entries: readonly AuditEntry[], signer: Signer): SqlTask<Head> {
  if (entries.length === 0) return from;
  let head = from;
  const rows = entries.map((entry) => {
    const { body, stored = body, argsId = null } = textsOf(entry);
    head = extend(head, body);
    return [head.writer, head.seq, entry.at, threadColumn(entry.thread), stored, head.hash, argsId];
  });
  yield* insertRecords(rows);
  yield* run`insert into audit_heads (writer, seq, hash, signature)
    values (${head.writer}, ${head.seq}, ${head.hash}, ${signer.sign(headPayload(head))})
    on conflict (writer) do update set seq = excluded.seq, hash = excluded.hash, signature = excluded.signature`;
  return head;
}
