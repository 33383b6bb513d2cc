// What several seals in one process use together. Nothing here refers to a seal, so a dropped one is collected.
import { LRUCache } from "lru-cache";
import { outsideRun } from "./lazy.js";

/** How long a connection or a waiting process is kept after its last use. */
export const IDLE_MS = 60_000;
/** Past this the least recent is forgotten. Its users keep it, and the next seal opens another. */
const MAX_SHARED = 1000;

interface Closable {
  close(): Promise<void>;
}

/** One user's part in a shared value. */
export interface Share<Value> {
  readonly value: Value;
  /** The last user to leave closes the value. */
  leave(): Promise<void>;
}

export class Registry<Value extends Closable> {
  readonly #entries = new LRUCache<string, { value: Value; users: number }>({ max: MAX_SHARED });

  /** Joins the users of `key`, unless it has none or its value is no longer current. */
  join(key: string, open: () => Value, isCurrent = (_value: Value): boolean => true): Share<Value> {
    const known = this.#entries.get(key);
    const entry = known?.users && isCurrent(known.value) ? known : { value: open(), users: 0 };
    this.#entries.set(key, entry);
    entry.users++;
    let leaving: Promise<void> | undefined;
    const leave = async (): Promise<void> => {
      if (--entry.users > 0) return;
      if (this.#entries.peek(key) === entry) this.#entries.delete(key);
      await entry.value.close();
    };
    return { value: entry.value, leave: () => (leaving ??= leave()) };
  }
}

/** A timer that keeps neither the process nor the present run alive. */
export function whenIdle(work: () => void): NodeJS.Timeout {
  return outsideRun(() => setTimeout(work, IDLE_MS).unref());
}
