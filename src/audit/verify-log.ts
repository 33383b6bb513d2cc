import { verifyEd25519 } from "#crypto";
import { CallsealError, messageOf } from "../errors.js";
import { all, type Database, first } from "../store/sql.js";
import { type TrustedKeys, verifyReceipt } from "../verify/receipt.js";
import { emptyChain, extend, type Head, headPayload, threadColumn } from "./chain.js";
import type { AuditEntry } from "./events.js";

export interface LogSummary {
  records: number;
  receipts: number;
  passkeyApprovals: number;
  /** Keep these elsewhere to notice a log that was later rolled back. */
  heads: Head[];
}

interface RecordRow {
  seq: number;
  at: number;
  thread: string | null;
  body: string;
  hash: string;
}

const PAGE_SIZE = 200;

function broken(writer: string, seq: number, problem: string): CallsealError {
  return new CallsealError("verification_failed", `Record ${seq} of writer ${writer}: ${problem}`);
}

/** Yields a chain's entries, each one checked against the one before, and the last against the signed head. */
async function* chainEntries(database: Database, signed: Head): AsyncGenerator<[number, AuditEntry]> {
  const { writer } = signed;
  let head = emptyChain(writer);
  while (head.seq < signed.seq) {
    const rows = await database.read(all<RecordRow>`select seq, at, thread, body, hash from audit_records
      where writer = ${writer} and seq > ${head.seq} and seq <= ${signed.seq} order by seq limit ${PAGE_SIZE}`);
    if (rows.length === 0) throw broken(writer, head.seq + 1, "it is missing.");
    for (const row of rows) {
      head = extend(head, row.body);
      if (row.seq !== head.seq) throw broken(writer, head.seq, "it is missing.");
      if (row.hash !== head.hash) throw broken(writer, head.seq, "it was edited or moved.");
      const entry: AuditEntry = JSON.parse(row.body);
      if (row.at !== entry.at || row.thread !== threadColumn(entry.thread)) {
        throw broken(writer, head.seq, "its time or thread was edited.");
      }
      yield [head.seq, entry];
    }
  }
  if (head.hash !== signed.hash) throw broken(writer, head.seq, "the chain up to here was rewritten.");
}

/** Checks every chain, signed head and receipt. Throws a `CallsealError` that names the first bad record. */
export async function verifyLog(database: Database, keys: TrustedKeys): Promise<LogSummary> {
  const summary: LogSummary = { records: 0, receipts: 0, passkeyApprovals: 0, heads: [] };
  const heads = await database.read(
    all<Head & { signature: string }>`select writer, seq, hash, signature from audit_heads order by writer`,
  );
  for (const { signature, ...head } of heads) {
    if (!verifyEd25519(keys.service, headPayload(head), signature)) {
      throw broken(head.writer, head.seq, "its head was not signed by the trusted service key.");
    }
    for await (const [seq, entry] of chainEntries(database, head)) {
      summary.records++;
      if (entry.kind !== "authorized") continue;
      await verifyReceipt(entry.receipt, keys).catch((error: unknown) => {
        throw broken(head.writer, seq, messageOf(error));
      });
      summary.receipts++;
      summary.passkeyApprovals += entry.receipt.approvals.length;
    }
    summary.heads.push(head);
  }
  const stray = await database.read(first<Head>`select r.writer, r.seq from audit_records r
    left join audit_heads h on h.writer = r.writer where h.seq is null or r.seq > h.seq or r.seq < 1 limit 1`);
  if (stray) throw broken(stray.writer, stray.seq, "it was added: no signed head covers it.");
  return summary;
}
