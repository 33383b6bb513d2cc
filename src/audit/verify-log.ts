import { verifyEd25519 } from "#crypto";
import { messageOf } from "../errors.js";
import { all, type Database, first } from "../store/sql.js";
import { type TrustedKeys, verifyReceipt } from "../verify/receipt.js";
import { emptyChain, type Head, headPayload } from "./chain.js";
import { startOfChain } from "./cut.js";
import { broken, type Link, links, recordsAfter } from "./links.js";

export interface LogSummary {
  records: number;
  /** Records that retention removed, under a cut that the service signed. */
  pruned: number;
  receipts: number;
  passkeyApprovals: number;
  /** Keep these elsewhere to notice a log that was later rolled back. */
  heads: Head[];
}

/** Yields a chain's entries, each one checked against the one before, and the last against the signed head. */
async function* chainEntries(database: Database, signed: Head, serviceKey: string): AsyncGenerator<Link> {
  const { writer } = signed;
  let head = emptyChain(writer);
  while (head.seq < signed.seq) {
    const rows = await database.read(recordsAfter(head, signed.seq));
    if (rows[0]?.seq !== head.seq + 1) {
      // Looked up only now, because retention may move the cut while the log is being read.
      const cut = await database.read(startOfChain(writer, serviceKey));
      if (cut.seq <= head.seq) throw broken(writer, head.seq + 1, "it is missing.");
      head = cut;
      continue;
    }
    for (const link of links(head, rows)) {
      head = link.head;
      yield link;
    }
  }
  if (head.hash !== signed.hash) throw broken(writer, head.seq, "the chain up to here was rewritten.");
}

/** Checks every chain, signed head and receipt. Throws a `CallsealError` that names the first bad record. */
export async function verifyLog(database: Database, keys: TrustedKeys): Promise<LogSummary> {
  const summary: LogSummary = { records: 0, pruned: 0, receipts: 0, passkeyApprovals: 0, heads: [] };
  const heads = await database.read(
    all<Head & { signature: string }>`select writer, seq, hash, signature from audit_heads order by writer`,
  );
  for (const { signature, ...head } of heads) {
    if (!verifyEd25519(keys.service, headPayload(head), signature)) {
      throw broken(head.writer, head.seq, "its head was not signed by the trusted service key.");
    }
    summary.pruned += head.seq;
    for await (const {
      head: { seq },
      entry,
    } of chainEntries(database, head, keys.service)) {
      summary.records++;
      summary.pruned--;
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
    left join audit_heads h on h.writer = r.writer left join audit_cuts c on c.writer = r.writer
    where h.seq is null or r.seq > h.seq or r.seq <= coalesce(c.seq, 0) limit 1`);
  if (stray) throw broken(stray.writer, stray.seq, "it was added: no signed head covers it.");
  return summary;
}
