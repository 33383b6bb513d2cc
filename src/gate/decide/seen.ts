// This process's copy of what the store remembers of one user's thread. Each call learns the store's version with
// its status, so a copy is never out of date when it is read, and costs nothing while it is current.
import { LRUCache } from "lru-cache";
import { sha256 } from "#crypto";
import { processWide } from "../../builds.js";
import type { Authority } from "../../protocol/authority.js";
import type { SeenChanges, SeenNews } from "../../service/shapes.js";
import type { RecordRead } from "../../verify/receipt.js";

const MAX_CHARACTERS = 64_000_000;
const ENTRY_COST = 200;
/** The kind that holds trusted values, each with where it came from. No policy can name it. */
export const TRUSTED = "";

interface Entry {
  version: number;
  text: string | null;
  hash?: string;
}

/** Whose records they are. */
export interface SeenOwner {
  authority: Authority;
  thread: string;
  user?: { id: string };
}

/** A rule's function must not change what the next one reads. */
function parseFrozen(text: string): unknown {
  // A reviver would take several times as long as this walk.
  const parts: unknown[] = [JSON.parse(text)];
  for (const part of parts)
    for (const inner of typeof part === "object" && part ? Object.values(Object.freeze(part)) : [])
      if (typeof inner === "object") parts.push(inner);
  return parts[0];
}

export class SeenCopy {
  version = 0;
  size = ENTRY_COST;
  #oldest = 0;
  readonly #kinds = new Map<string, { values: Map<string, unknown>; entries: Map<string, Entry> }>();

  /** Where a trusted value came from. Undefined for any other. */
  originOf(value: string): string | undefined {
    return this.#kinds.get(TRUSTED)?.values.get(value) as string | undefined;
  }

  /** For rules to read. Each record that they do read is added to `read`. */
  view(read: Map<object, RecordRead>): Record<string, ReadonlyMap<string, unknown>> {
    const kinds = [...this.#kinds].filter(([kind]) => kind !== TRUSTED);
    return Object.fromEntries(
      kinds.map(([kind, { values, entries }]) => {
        const own = {
          has: (key: unknown) => values.has(String(key)),
          get(given: unknown): unknown {
            const key = String(given);
            const entry = entries.get(key);
            if (entry?.text) {
              entry.hash ??= sha256(entry.text);
              read.set(entry, { kind, key, hash: entry.hash });
            }
            return values.get(key);
          },
        };
        const member = (_: unknown, name: string | symbol): unknown => {
          const found = name === "has" || name === "get" ? own[name] : Reflect.get(values, name);
          return typeof found === "function" && name !== "constructor" ? found.bind(values) : found;
        };
        return [kind, new Proxy<typeof values>(values, { get: member })];
      }),
    );
  }

  /** News may arrive out of order. */
  apply({ version, oldest, entries }: SeenNews): void {
    for (const { kind, key, version, value } of entries) {
      const known = this.#kinds.get(kind)?.entries.get(key);
      if (version > (known?.version ?? 0)) this.#set(kind, key, { version, text: value });
    }
    if (oldest > this.#oldest) {
      this.#oldest = oldest;
      for (const [kind, { entries }] of this.#kinds)
        for (const [key, entry] of entries) if (entry.version < oldest) this.#set(kind, key, undefined);
    }
    this.version = Math.max(this.version, version);
  }

  #set(kind: string, key: string, entry: Entry | undefined): void {
    const records = this.#kinds.get(kind) ?? { values: new Map(), entries: new Map() };
    this.#kinds.set(kind, records);
    const costOf = (each: Entry | undefined): number => (each ? ENTRY_COST + (each.text?.length ?? 0) : 0);
    this.size += costOf(entry) - costOf(records.entries.get(key));
    if (entry) records.entries.set(key, entry);
    else records.entries.delete(key);
    if (entry?.text) records.values.set(key, parseFrozen(entry.text));
    else records.values.delete(key);
  }
}

/** Not a seal's own, since an application may make a seal for each request. Nothing rests on what is kept here. */
const copies = processWide("seen", () => new LRUCache<string, SeenCopy>({ maxSize: MAX_CHARACTERS }));
const NOTHING = new SeenCopy();

const keyOf = ({ authority, thread, user }: SeenOwner): string =>
  JSON.stringify([authority.ledgerId, thread, user?.id]);

/** Makes `changes`, if any, and brings the copy up to date. */
export async function syncSeen(owner: SeenOwner, changes?: SeenChanges): Promise<SeenCopy> {
  const { authority, thread, user } = owner;
  const key = keyOf(owner);
  const copy = copies.get(key) ?? new SeenCopy();
  const since = copy.version;
  const news = await authority.seen({ thread, user: user?.id, since, changes });
  // Deleted first, or the cache would keep its old size.
  copies.delete(key);
  // The store was pruned, or restored from a backup.
  if (news.version < since) return syncSeen(owner);
  copy.apply(news);
  copies.set(key, copy, { size: copy.size });
  return copy;
}

/** The copy at `version`, which the store has just given, or later. */
export function seenAt(owner: SeenOwner, version: number | undefined): SeenCopy | Promise<SeenCopy> {
  if (!version) return NOTHING;
  const copy = copies.get(keyOf(owner));
  return copy?.version === version ? copy : syncSeen(owner);
}
