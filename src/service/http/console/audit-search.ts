import { setImmediate as breathe } from "node:timers/promises";
import { z } from "zod";
import { threadColumn } from "../../../audit/chain.js";
import type { StoredRecord } from "../../../audit/read-log.js";
import { all, type Database, type SqlTask } from "../../../store/sql.js";
import type { AuditPage } from "./shared.js";

const PAGE_RECORDS = 50;
const BATCH = 100;
/** A search for something rare returns a short page and a place to go on from, instead of holding the store. */
const MAX_BATCHES = 100;

const words = z.string().max(1000).optional();
const place = z.strictObject({ at: z.int(), writer: z.string().regex(/^[\w-]{0,64}$/), seq: z.int() });
export const auditQuery = z.strictObject({
  text: words,
  thread: words,
  kind: words,
  before: place.optional(),
});

function olderThan({ at, writer, seq }: z.infer<typeof place>, thread?: string): SqlTask<StoredRecord[]> {
  return thread
    ? all<StoredRecord>`select writer, seq, at, body from audit_log where thread = ${threadColumn(thread)}
        and (at, writer, seq) < (${at}, ${writer}, ${seq}) order by at desc, writer desc, seq desc limit ${BATCH}`
    : all<StoredRecord>`select writer, seq, at, body from audit_log
        where (at, writer, seq) < (${at}, ${writer}, ${seq}) order by at desc, writer desc, seq desc limit ${BATCH}`;
}

/** A damaged record is shown as it is, so that it cannot hide its neighbours. */
function entryOf({ at, body }: StoredRecord): AuditPage["records"][number]["entry"] {
  try {
    return { kind: "unreadable", ...JSON.parse(body), at };
  } catch {
    return { kind: "unreadable", body, at };
  }
}

export async function searchLog(database: Database, query: z.infer<typeof auditQuery>): Promise<AuditPage> {
  // Records are JSON, so the words are escaped as they would be there.
  const needle = JSON.stringify(query.text ?? "")
    .slice(1, -1)
    .toLowerCase();
  const records: AuditPage["records"] = [];
  let next = query.before ?? { at: Number.MAX_SAFE_INTEGER, writer: "", seq: 0 };
  for (let batch = 0; batch < MAX_BATCHES; batch++) {
    const rows = await database.read(olderThan(next, query.thread));
    for (const row of rows) {
      if (records.length === PAGE_RECORDS) return { records, next };
      const { at, writer, seq } = row;
      next = { at, writer, seq };
      if (!row.body.toLowerCase().includes(needle)) continue;
      const entry = entryOf(row);
      if (!query.kind || entry.kind === query.kind) records.push({ writer, seq, entry });
    }
    if (rows.length < BATCH) return { records };
    await breathe();
  }
  return { records, next };
}
