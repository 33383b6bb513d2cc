// Which threads lie between two hashes of a chain, so that a trace can pass over the pages that have none of its own.
// A summary counts only under the service key's MAC. One that is missing or changed makes the walk read that page.
import { createHmac, timingSafeEqual } from "node:crypto";
import { setImmediate as breathe } from "node:timers/promises";
import { sha256 } from "#crypto";
import type { Signer } from "../store/key-file.js";
import { overRows } from "../store/rows.js";
import { all, type Database, type SqlTask } from "../store/sql.js";
import { append, emptyChain, type Head } from "./chain.js";
import type { AuditEntry } from "./events.js";
import { grantRevokedIn, threadOf } from "./grant-records.js";
import { PAGE_SIZE } from "./links.js";
import type { Shortcuts } from "./walk-log.js";

const SUMMARY_VERSION = "callseal.audit-page.v1";
const SUMMARIES_A_READ = 1000;
/** Stands among the fingerprints for a record that may concern any thread. */
const ANY_THREAD = "*";

/** The records after `start`, up to and with `end`. */
export interface Page {
  start: Head;
  end: Head;
  /** Undefined stands for any thread. */
  threads: readonly (string | undefined)[];
}

/** `seq` and `hash` are those of the page's end. */
interface Summary extends Head {
  page: number;
  start_hash: string;
  threads: string;
  mac: string;
}

/** A chance match only costs a page that is read in vain. */
const fingerprint = (thread: string | undefined): string =>
  thread === undefined ? ANY_THREAD : sha256(thread).slice(0, 6);

function threadsIn(entries: readonly AuditEntry[]): Page["threads"] {
  return entries.flatMap((entry) => {
    const thread = threadOf(entry);
    const mayConcernAny = entry.kind === "records_lost" || grantRevokedIn(entry) !== undefined;
    return thread !== undefined || mayConcernAny ? [thread] : [];
  });
}

const macKeys = new WeakMap<Signer, string>();

/** A MAC, since checking a signature for each page would take most of a second for a million records. */
function macOf({ writer, start_hash, seq, hash, threads }: Omit<Summary, "mac">, signer: Signer): string {
  const key = macKeys.get(signer) ?? signer.sign(Buffer.from(`${SUMMARY_VERSION} key`));
  macKeys.set(signer, key);
  return createHmac("sha256", key)
    .update(JSON.stringify([writer, start_hash, seq, hash, threads]))
    .digest("base64url");
}

function isGenuine(summary: Summary, signer: Signer): boolean {
  const [stored, expected] = [Buffer.from(summary.mac), Buffer.from(macOf(summary, signer))];
  return stored.length === expected.length && timingSafeEqual(stored, expected);
}

function summarize({ start, end, threads }: Page, signer: Signer): Summary {
  const summary = {
    ...end,
    page: Math.floor(start.seq / PAGE_SIZE),
    start_hash: start.hash,
    threads: Array.from(new Set(threads), fingerprint).join(""),
  };
  return { ...summary, mac: macOf(summary, signer) };
}

const upsert =
  overRows(`insert into audit_pages (writer, page, start_hash, seq, hash, threads, mac) values ...
  on conflict (writer, page) do update set start_hash = excluded.start_hash, seq = excluded.seq,
    hash = excluded.hash, threads = excluded.threads, mac = excluded.mac`);

function save(summaries: readonly Summary[]): SqlTask<unknown> {
  return upsert(summaries.map((s) => [s.writer, s.page, s.start_hash, s.seq, s.hash, s.threads, s.mac]));
}

const pageAfter = (head: Head): Page => ({ start: head, end: head, threads: [] });

export const firstPage = (writer: string): Page => pageAfter(emptyChain(writer));

/** Adds entries to the chain that `open` ends, and saves the summary of each page that fills. Gives the open page. */
export function* appendToPage(open: Page, entries: readonly AuditEntry[], signer: Signer): SqlTask<Page> {
  let page = open;
  for (let done = 0; done < entries.length; ) {
    const some = entries.slice(done, done + PAGE_SIZE - (page.end.seq % PAGE_SIZE));
    done += some.length;
    const end = yield* append(page.end, some, signer);
    page = { start: page.start, end, threads: page.threads.concat(threadsIn(some)) };
    if (end.seq % PAGE_SIZE !== 0) continue;
    yield* save([summarize(page, signer)]);
    page = pageAfter(end);
  }
  return page;
}

async function* genuineSummaries(database: Database, signer: Signer): AsyncGenerator<Summary> {
  for (let last: Pick<Summary, "writer" | "page"> | undefined = { writer: "", page: -1 }; last; ) {
    const rows: Summary[] = await database.read(
      all<Summary>`select * from audit_pages where (writer, page) > (${last.writer}, ${last.page})
        order by writer, page limit ${SUMMARIES_A_READ}`,
    );
    yield* rows.filter((row) => isGenuine(row, signer));
    last = rows[SUMMARIES_A_READ - 1];
    if (last) await breathe();
  }
}

/** Lets a walk pass over the pages with nothing of `thread`. Call `keep` once the walk has checked every chain. */
export async function shortcutsFor(
  database: Database,
  signer: Signer,
  thread: string,
): Promise<Shortcuts & { keep(): Promise<void> }> {
  const wanted = fingerprint(thread);
  const known = new Map<string, { end: Head; concernsThread: boolean }>();
  for await (const { writer, seq, hash, start_hash, threads } of genuineSummaries(database, signer)) {
    const concernsThread = threads.includes(wanted) || threads.includes(ANY_THREAD);
    known.set(start_hash, { end: { writer, seq, hash }, concernsThread });
  }
  const learned: Summary[] = [];
  return {
    from({ hash }) {
      const page = known.get(hash);
      return page?.concernsThread ? undefined : page?.end;
    },
    learn(start, end, links) {
      if (known.get(start.hash)?.end.hash === end.hash) return;
      learned.push(summarize({ start, end, threads: threadsIn(links.map(({ entry }) => entry)) }, signer));
    },
    async keep() {
      // Not through the journal: a store that can only be read must still give its traces, and fail no call.
      while (learned.length > 0) {
        await database.write(save(learned.splice(0, PAGE_SIZE)), { durable: false }).catch(() => {
          learned.length = 0;
        });
        await breathe();
      }
    },
  };
}
