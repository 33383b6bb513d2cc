import { setImmediate as breathe } from "node:timers/promises";
import { verifyEd25519 } from "#crypto";
import { all, type Database, first, type SqlTask } from "../store/sql.js";
import { type Head, headPayload } from "./chain.js";
import { startOfChain } from "./cut.js";
import { broken, type Link, links, PAGE_SIZE, recordsAfter } from "./links.js";

export interface Walked {
  records: number;
  /** Records that retention removed, under a cut that the service signed. */
  pruned: number;
  /** Keep these elsewhere to notice a log that was later rolled back. */
  heads: Head[];
}

export type Progress = (done: number, total: number) => void;

/** For a walk that wants only some of the records. */
export interface Shortcuts {
  /** The end of the page that follows `start`, if it is known to hold none of them. */
  from(start: Head): Head | undefined;
  learn(start: Head, end: Head, page: readonly Link[]): void;
}

/**
 * Yields a chain in pages, each entry checked against the one before, and the last against the signed head.
 * A page that is passed over has no links.
 */
async function* chainPages(
  database: Database,
  signed: Head,
  serviceKey: string,
  shortcuts?: Shortcuts,
): AsyncGenerator<{ start: Head; end: Head; page: Link[] }> {
  const { writer } = signed;
  let start = await database.read(startOfChain(writer, serviceKey));
  while (start.seq < signed.seq) {
    // Pages end at fixed places, so that every walk meets the same ones.
    const lastSeq = Math.min(signed.seq, start.seq - (start.seq % PAGE_SIZE) + PAGE_SIZE);
    let end = shortcuts?.from(start);
    let page: Link[] = [];
    if (end?.seq !== lastSeq) {
      // SQLite never waits, so without this pause no call would be served until the walk ended.
      await breathe();
      const rows = await database.read(recordsAfter(start, lastSeq));
      if (rows[0]?.seq !== start.seq + 1) {
        // Retention may move the cut while the log is being read.
        const cut = await database.read(startOfChain(writer, serviceKey));
        if (cut.seq <= start.seq) throw broken(writer, start.seq + 1, "it is missing.");
        start = cut;
        continue;
      }
      page = [...links(start, rows)];
      end = page.at(-1)?.head ?? start;
      shortcuts?.learn(start, end, page);
    }
    yield { start, end, page };
    start = end;
  }
  if (start.hash !== signed.hash) throw broken(writer, start.seq, "the chain up to here was rewritten.");
}

/** A record outside every signed chain. It hops from writer to writer in the index, and reads no record. */
function strayRecord(): SqlTask<Pick<Head, "writer" | "seq"> | undefined> {
  return first`with recursive writers (writer) as (
      select min(writer) from audit_records union all
      select (select min(writer) from audit_records where writer > writers.writer) from writers where writer is not null
    ), ends as (
      select writer, (select min(seq) from audit_records where writer = writers.writer) as lowest,
        (select max(seq) from audit_records where writer = writers.writer) as highest from writers where writer is not null
    ) select e.writer, case when highest > h.seq then highest else lowest end as seq from ends e
    left join audit_heads h on h.writer = e.writer left join audit_cuts c on c.writer = e.writer
    where h.seq is null or highest > h.seq or lowest <= coalesce(c.seq, 0) limit 1`;
}

/** Shows `visit` every record, holding one page at a time. What it saw is genuine only once this resolves. */
export async function walkLog(
  database: Database,
  serviceKey: string,
  visit: (link: Link) => unknown,
  { progress, shortcuts }: { progress?: Progress; shortcuts?: Shortcuts } = {},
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
    for await (const { start, end, page } of chainPages(database, head, serviceKey, shortcuts)) {
      for (const link of page) await visit(link);
      records += end.seq - start.seq;
      progress?.(before + end.seq, total);
    }
    before += head.seq;
    heads.push(head);
  }
  const stray = await database.read(strayRecord());
  if (stray) throw broken(stray.writer, stray.seq, "it was added: no signed head covers it.");
  return { records, pruned: total - records, heads };
}
