// Which threads lie between two hashes of a chain. The hashes fix the records, so nothing here can go stale.
import { LRUCache } from "lru-cache";
import { sha256 } from "#crypto";
import type { Database } from "../store/sql.js";
import type { Head } from "./chain.js";
import type { Shortcuts } from "./walk-log.js";

/** Ten million records. Past that, each trace reads the whole log again. */
const MAX_PAGES = 50_000;

type Pages = LRUCache<string, { end: Head; threads: Uint32Array }>;

const pagesByStore = new WeakMap<Database, Pages>();

/** Two threads that share one only cost a page that is read in vain. */
function fingerprint(thread: string): number {
  return Buffer.from(sha256(thread), "base64url").readUInt32BE();
}

/** Lets a walk pass over the pages in which this process has seen nothing of `thread`. */
export function shortcutsFor(database: Database, thread: string): Shortcuts {
  const pages: Pages = pagesByStore.get(database) ?? new LRUCache({ max: MAX_PAGES });
  pagesByStore.set(database, pages);
  const wanted = fingerprint(thread);
  return {
    from({ hash }) {
      const page = pages.get(hash);
      return page?.threads.includes(wanted) ? undefined : page?.end;
    },
    learn({ hash }, end, page) {
      // Every trace has to hear of lost records.
      if (page.some(({ entry }) => entry.kind === "records_lost")) return;
      const threads = new Set(page.flatMap(({ entry }) => entry.thread ?? []));
      pages.set(hash, { end, threads: Uint32Array.from(threads, fingerprint) });
    },
  };
}
