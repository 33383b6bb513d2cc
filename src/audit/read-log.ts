import { all, type Database } from "../store/sql.js";
import { threadColumn } from "./chain.js";

export interface StoredRecord {
  writer: string;
  seq: number;
  at: number;
  /** An `AuditEntry`, as the JSON text that was hashed. */
  body: string;
}

const PAGE_SIZE = 200;

/** Yields the records of every writer, or those of one thread, by time. It holds one page at a time. */
export async function* readLog(database: Database, thread?: string): AsyncGenerator<StoredRecord> {
  const wanted = threadColumn(thread);
  for (let last: Omit<StoredRecord, "body"> | undefined = { at: -1, writer: "", seq: 0 }; last; ) {
    const { at, writer, seq } = last;
    const page: StoredRecord[] = await database.read(
      wanted === null
        ? all<StoredRecord>`select writer, seq, at, body from audit_log
            where (at, writer, seq) > (${at}, ${writer}, ${seq}) order by at, writer, seq limit ${PAGE_SIZE}`
        : all<StoredRecord>`select writer, seq, at, body from audit_log where thread = ${wanted}
            and (at, writer, seq) > (${at}, ${writer}, ${seq}) order by at, writer, seq limit ${PAGE_SIZE}`,
    );
    yield* page;
    last = page.at(-1);
  }
}
