import { setImmediate as breathe } from "node:timers/promises";
import { verifyEd25519 } from "#crypto";
import { all, type Database, first } from "../store/sql.js";
import { emptyChain, type Head, headPayload } from "./chain.js";
import { startOfChain } from "./cut.js";
import { broken, type Link, links, recordsAfter } from "./links.js";

export interface Walked {
  records: number;
  /** Records that retention removed, under a cut that the service signed. */
  pruned: number;
  /** Keep these elsewhere to notice a log that was later rolled back. */
  heads: Head[];
}

export type Progress = (done: number, total: number) => void;

/** Yields a chain in pages, each entry checked against the one before, and the last against the signed head. */
async function* chainPages(database: Database, signed: Head, serviceKey: string): AsyncGenerator<Link[]> {
  const { writer } = signed;
  let head = emptyChain(writer);
  while (head.seq < signed.seq) {
    // SQLite never waits, so without this pause no call would be served until the walk ended.
    await breathe();
    const rows = await database.read(recordsAfter(head, signed.seq));
    if (rows[0]?.seq !== head.seq + 1) {
      // Looked up only now, because retention may move the cut while the log is being read.
      const cut = await database.read(startOfChain(writer, serviceKey));
      if (cut.seq <= head.seq) throw broken(writer, head.seq + 1, "it is missing.");
      head = cut;
      continue;
    }
    const page = [...links(head, rows)];
    head = page.at(-1)?.head ?? head;
    yield page;
  }
  if (head.hash !== signed.hash) throw broken(writer, head.seq, "the chain up to here was rewritten.");
}

/** Shows `visit` every record, holding one page at a time. What it saw is genuine only once this resolves. */
export async function walkLog(
  database: Database,
  serviceKey: string,
  visit: (link: Link) => unknown,
  progress?: Progress,
): Promise<Walked> {
  const signedHeads = await database.read(
    all<Head & { signature: string }>`select writer, seq, hash, signature from audit_heads order by writer`,
  );
  const total = signedHeads.reduce((sum, { seq }) => sum + seq, 0);
  const heads: Head[] = [];
  let [records, before] = [0, 0];
  for (const { signature, ...head } of signedHeads) {
    if (!verifyEd25519(serviceKey, headPayload(head), signature)) {
      throw broken(head.writer, head.seq, "its head was not signed by the trusted service key.");
    }
    for await (const page of chainPages(database, head, serviceKey)) {
      for (const link of page) await visit(link);
      records += page.length;
      progress?.(before + (page.at(-1)?.head.seq ?? 0), total);
    }
    before += head.seq;
    heads.push(head);
  }
  const stray = await database.read(first<Head>`select r.writer, r.seq from audit_records r
    left join audit_heads h on h.writer = r.writer left join audit_cuts c on c.writer = r.writer
    where h.seq is null or r.seq > h.seq or r.seq <= coalesce(c.seq, 0) limit 1`);
  if (stray) throw broken(stray.writer, stray.seq, "it was added: no signed head covers it.");
  return { records, pruned: total - records, heads };
}
