import { randomUUID } from "node:crypto";
import { CallsealError, messageOf } from "../errors.js";
import type { Signer } from "../store/key-file.js";
import type { Database, SqlTask } from "../store/sql.js";
import type { AuditEntry, AuditEvent } from "./events.js";
import { appendToPage, firstPage, type Page } from "./page-summaries.js";

export type Log = (event: AuditEvent) => void;
/** A change to the store, with the audit events that describe it. It may be run again after a rollback. */
export type Change<Result> = (log: Log) => SqlTask<Result>;

interface Queued {
  change: Change<unknown>;
  durable: boolean;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

const MAX_BATCH = 256;
const MAX_UNWRITTEN_RECORDS = 100_000;

/** The only writer to the store. A change and its audit events commit together, in groups that share one fsync. */
export class Journal {
  readonly #database: Database;
  readonly #signer: Signer;
  #page: Page = firstPage(randomUUID());
  #queue: Queued[] = [];
  #unwritten: AuditEntry[] = [];
  #lost = 0;
  #recorded: Promise<void> | undefined;
  #draining = false;
  #failing = false;

  constructor(database: Database, signer: Signer) {
    this.#database = database;
    this.#signer = signer;
  }

  /** True from a failed write until the next good one. */
  get failing(): boolean {
    return this.#failing;
  }

  commit<Result>(change: Change<Result>, { durable } = { durable: true }): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.#queue.push({ change, durable, resolve, reject }) === 1) setImmediate(() => this.#drain());
    });
  }

  /** Commits events that go with no change. If that fails, it rejects and they are the caller's to keep. */
  log(events: readonly AuditEvent[], options?: { durable: boolean }): Promise<void> {
    // biome-ignore lint/correctness/useYield: there is no statement but the log's own.
    return this.commit(function* (log) {
      for (const event of events) log(event);
    }, options);
  }

  /**
   * Resolves once the events would survive the death of this process, which takes no fsync.
   * It never rejects: after a failure they wait here, and `failing` makes the next call retry or be denied.
   */
  record(...events: AuditEvent[]): Promise<void> {
    for (const event of events) {
      if (this.#unwritten.length >= MAX_UNWRITTEN_RECORDS) this.#lost++;
      else this.#unwritten.push({ at: Date.now(), ...event });
    }
    this.#recorded ??= new Promise((resolve) => {
      const done = (): void => resolve();
      const queued = { change: function* () {}, durable: false, resolve: done, reject: done };
      // A tick is long enough for parallel calls to join, and costs no turn of the event loop.
      if (this.#queue.push(queued) === 1) process.nextTick(() => this.#drain());
    });
    return this.#recorded;
  }

  /** Writes all that is waiting. On SQLite the write is over when this returns, so it works in an exit handler. */
  flush(): Promise<void> {
    const idle = this.#queue.length === 0 && this.#unwritten.length === 0 && !this.#draining;
    if (idle && !this.#failing) return Promise.resolve();
    const flushed = this.commit(function* () {});
    void this.#drain();
    return flushed;
  }

  async #drain(): Promise<void> {
    if (this.#draining) return;
    this.#draining = true;
    while (this.#queue.length > 0) await this.#write(this.#queue.splice(0, MAX_BATCH));
    this.#draining = false;
  }

  async #write(batch: Queued[]): Promise<void> {
    const [waiting, lost] = [this.#unwritten, this.#lost];
    [this.#unwritten, this.#lost, this.#recorded] = [[], 0, undefined];
    if (lost > 0) waiting.push({ at: Date.now(), kind: "records_lost", count: lost });
    try {
      const durable = batch.some((queued) => queued.durable);
      const { page, results } = await this.#database.write(this.#apply(batch, waiting), { durable });
      this.#page = page;
      this.#failing = false;
      for (const [index, queued] of batch.entries()) queued.resolve(results[index]);
    } catch (cause) {
      this.#unwritten = waiting.concat(this.#unwritten);
      if (!(cause instanceof CallsealError)) return this.#fail(batch, cause);
      // One change refused to go on, which rolled its neighbours back. Each now gets a transaction of its own.
      if (batch.length === 1) batch[0]?.reject(cause);
      else for (const queued of batch) await this.#write([queued]);
    }
  }

  #fail(batch: Queued[], cause: unknown): void {
    this.#failing = true;
    // The commit may have gone through unseen, so this chain cannot safely be continued.
    this.#page = firstPage(randomUUID());
    const error = new CallsealError("store_unavailable", `The store cannot be written: ${messageOf(cause)}`, {
      cause,
    });
    for (const queued of batch) queued.reject(error);
  }

  *#apply(batch: Queued[], waiting: AuditEntry[]): SqlTask<{ page: Page; results: unknown[] }> {
    const entries = [...waiting];
    const log: Log = (event) => entries.push({ at: Date.now(), ...event });
    const results: unknown[] = [];
    for (const { change } of batch) results.push(yield* change(log));
    return { page: yield* appendToPage(this.#page, entries, this.#signer), results };
  }
}
