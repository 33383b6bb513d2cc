import { CallsealError } from "../../errors.js";
import { all, type Database } from "../../store/sql.js";
import { requestStatus } from "./request-rows.js";

/** Another process may settle a request, and the database is the only thing shared with it. */
const POLL_MS = 40;

/** Tells waiters when their requests are settled, with one query a tick however many there are. */
export class Watcher {
  readonly #database: Database;
  readonly #waiters = new Map<() => void, string>();
  #timer: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(database: Database) {
    this.#database = database;
  }

  async settled(id: string, signal?: AbortSignal): Promise<void> {
    for (;;) {
      signal?.throwIfAborted();
      if (this.#closed)
        throw new CallsealError("closed", "The seal was closed while a call awaited approval.");
      if ((await this.#database.read(requestStatus(id))) !== "pending") return;
      if (!signal?.aborted && !this.#closed) await this.#nextChange(id, signal);
    }
  }

  close(): void {
    this.#closed = true;
    for (const wake of this.#waiters.keys()) wake();
  }

  #nextChange(id: string, signal: AbortSignal | undefined): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        this.#waiters.delete(wake);
        signal?.removeEventListener("abort", wake);
        resolve();
      };
      signal?.addEventListener("abort", wake);
      this.#waiters.set(wake, id);
      this.#timer ??= setTimeout(() => this.#poll(), POLL_MS);
    });
  }

  async #poll(): Promise<void> {
    // On a failure everyone wakes, and meets it in their own read.
    const rows = await this.#database
      .read(
        all<{ id: string }>`select id from requests where status = 'pending' and expires_at > ${Date.now()}`,
      )
      .catch(() => []);
    const pending = new Set(rows.map(({ id }) => id));
    for (const [wake, id] of this.#waiters) if (!pending.has(id)) wake();
    this.#timer = this.#waiters.size > 0 ? setTimeout(() => this.#poll(), POLL_MS) : undefined;
  }
}
