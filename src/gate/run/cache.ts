import { LRUCache } from "lru-cache";
import type { Call } from "../call.js";
import type { Decided } from "../decide/decide.js";
import { stampFiles } from "./file-stamp.js";

const MAX_ENTRIES = 10_000;
const MAX_CHARACTERS = 32_000_000;

interface Entry {
  encoded: string;
  effects: number;
  stampedAt: number;
  stamp: string;
}

/** A cached result, or a way to cache the one that is about to be made. */
type Lookup = { kind: "hit"; encoded: string } | { kind: "miss"; save(encoded: string): void };

/** Results of reads, each kept for its own conversation. */
export class ReadCache {
  #entries: LRUCache<string, Entry> | undefined;

  /** `effects` counts the agent's finished side effects: any new one makes every entry stale. */
  lookUp(call: Call, { signed, decision, status: { effects } }: Decided): Lookup | undefined {
    const ttl = call.rule.cacheTtlMs;
    if (ttl === undefined) return undefined;
    this.#entries ??= new LRUCache({
      max: MAX_ENTRIES,
      maxSize: MAX_CHARACTERS,
      sizeCalculation: (entry, key) => entry.encoded.length + key.length,
    });
    const entries = this.#entries;
    const key = JSON.stringify([call.audience, call.tool, call.rule.hash, signed.hash]);
    const paths = decision.paths ?? [];
    const entry = entries.get(key);
    if (entry?.effects === effects && entry.stamp === stampFiles(paths, entry.stampedAt)) {
      return { kind: "hit", encoded: entry.encoded };
    }
    // Stamped before the tool runs, so a change made while it reads also counts.
    const stampedAt = Date.now();
    const stamp = stampFiles(paths, stampedAt);
    if (stamp === undefined) return undefined;
    return {
      kind: "miss",
      save: (encoded) => entries.set(key, { encoded, effects, stampedAt, stamp }, { ttl }),
    };
  }

  clear(): void {
    this.#entries = undefined;
  }
}
