import { randomUUID } from "node:crypto";
import { CallsealError, messageOf } from "../errors.js";
import type { Signer } from "../store/key-file.js";
import { type Database, MAX_KEYS, type SqlTask, together, type WriteOptions } from "../store/sql.js";
import type { AuditEntry, AuditEvent } from "./events.js";
import { appendToPage, firstPage, type Page } from "./page-summaries.js";

export type Log = (event: AuditEvent) => void;
/** For a key that only the rows can name. If the change lacks one of these, it is rolled back and run again with them. */
export type Hold = (keys: readonly string[]) => void;
/** A change to the store, with the audit events that describe it. It may be run again after a rollback. */
export type Change<Result> = (log: Log, hold: Hold) => SqlTask<Result>;
/** One change for many items, so that they can share statements. It gives a result for each. */
export type GroupChange<Item, Result> = (items: Item[], log: Log, hold: Hold) => SqlTask<Result[]>;

interface Queued extends WriteOptions {
  change: GroupChange<unknown, unknown>;
  item?: unknown;
  result?: unknown;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** The members of a batch that have the same change. */
interface Group {
  change: Queued["change"];
  members: Queued[];
  keys: Set<string> | undefined;
}

class KeyMissing extends CallsealError {
  constructor() {
    super("conflict", "A change needs another lock.");
  }
}

function keysOf(batch: readonly Queued[]): Set<string> | undefined {
  return batch.every(({ keys }) => keys) ? new Set(batch.flatMap(({ keys }) => keys ?? [])) : undefined;
}

function groupsIn(batch: readonly Queued[], locksByKey: boolean): Group[] {
  const groups = new Map<Queued["change"], Queued[]>();
  for (const queued of batch) {
    const members = groups.get(queued.change);
    if (members) members.push(queued);
    else groups.set(queued.change, [queued]);
  }
  return Array.from(groups, ([change, members]) => ({
    change,
    members,
    keys: locksByKey ? keysOf(members) : undefined,
  }));
}

/** Groups in one wave share no key, and so can run in lockstep. Those that do share one keep their order. */
function wavesOf(groups: readonly Group[]): Group[][] {
  const waves: Group[][] = [];
  const freeFrom = new Map<string, number>();
  let earliest = 0;
  for (const group of groups) {
    let place = group.keys ? earliest : waves.length;
    for (const key of group.keys ?? []) place = Math.max(place, freeFrom.get(key) ?? 0);
    for (const key of group.keys ?? []) freeFrom.set(key, place + 1);
    if (!group.keys) earliest = place + 1;
    if (!waves[place]?.push(group)) waves.push([group]);
  }
  return waves;
}

/** False when the group lacked a key. Its first member then has that key for the next try. */
function* applyGroup({ change, members, keys }: Group, log: Log): SqlTask<boolean> {
  const hold: Hold = (needed) => {
    const missing = keys ? needed.filter((key) => !keys.has(key)) : [];
    if (missing.length === 0) return;
    const [first] = members as [Queued];
    first.keys = first.keys?.concat(missing);
    throw new KeyMissing();
  };
  try {
    const items = members.map(({ item }) => item);
    const results = yield* change(items, log, hold);
    for (const [index, member] of members.entries()) member.result = results[index];
    return true;
  } catch (error) {
    if (error instanceof KeyMissing) return false;
    throw error;
  }
}

// biome-ignore lint/correctness/useYield: there is no statement but the log's own.
function* noChange(): SqlTask<unknown[]> {
  return [];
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

  /** It is durable unless `options` says otherwise. */
  commit<Result>(change: Change<Result>, options?: Partial<WriteOptions>): Promise<Result> {
    function* alone(_: unknown, log: Log, hold: Hold): SqlTask<Result[]> {
      return [yield* change(log, hold)];
    }
    return this.commitInGroup(alone, undefined, options);
  }

  /** `change` is given the items of all the calls that pass it in the same batch. */
  commitInGroup<Item, Result>(
    change: GroupChange<Item, Result>,
    item: Item,
    { durable = true, keys }: Partial<WriteOptions> = {},
  ): Promise<Result> {
    return new Promise((resolve, reject) => {
      const queued = { change, item, durable, keys, resolve, reject } as Queued;
      if (this.#queue.push(queued) === 1) setImmediate(() => this.#drain());
    });
  }

  /** Commits events that go with no change. If that fails, it rejects and they are the caller's to keep. */
  log(events: readonly AuditEvent[], options?: { durable: boolean }): Promise<void> {
    function change(log: Log): SqlTask<unknown> {
      for (const event of events) log(event);
      return noChange();
    }
    // Each journal has a chain of its own, so the log needs no key.
    return this.commit(change, { ...options, keys: [] }).then(() => {});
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
      const queued = { change: noChange, durable: false, keys: [], resolve: done, reject: done };
      // A tick is long enough for parallel calls to join, and costs no turn of the event loop.
      if (this.#queue.push(queued) === 1) process.nextTick(() => this.#drain());
    });
    return this.#recorded;
  }

  /** Writes all that is waiting. On SQLite the write is over when this returns, so it works in an exit handler. */
  flush(): Promise<void> {
    const idle = this.#queue.length === 0 && this.#unwritten.length === 0 && !this.#draining;
    if (idle && !this.#failing) return Promise.resolve();
    const flushed = this.log([]);
    void this.#drain();
    return flushed;
  }

  async #drain(): Promise<void> {
    if (this.#draining) return;
    this.#draining = true;
    while (this.#queue.length > 0) await this.#write(this.#nextBatch());
    this.#draining = false;
  }

  #nextBatch(): Queued[] {
    if (!this.#database.locksByKey) return this.#queue.splice(0, MAX_BATCH);
    const keys = new Set<string>();
    const end = this.#queue.findIndex((queued, index) => {
      for (const key of queued.keys ?? []) keys.add(key);
      return index === MAX_BATCH || (index > 0 && keys.size > MAX_KEYS);
    });
    return this.#queue.splice(0, end < 0 ? MAX_BATCH : end);
  }

  async #write(batch: Queued[]): Promise<void> {
    const [waiting, lost] = [this.#unwritten, this.#lost];
    [this.#unwritten, this.#lost, this.#recorded] = [[], 0, undefined];
    if (lost > 0) waiting.push({ at: Date.now(), kind: "records_lost", count: lost });
    try {
      const durable = batch.some((queued) => queued.durable);
      const keys = this.#database.locksByKey ? keysOf(batch) : undefined;
      this.#page = await this.#database.write(this.#apply(batch, waiting), {
        durable,
        keys: keys && [...keys],
      });
      this.#failing = false;
      for (const { resolve, result } of batch) resolve(result);
    } catch (cause) {
      this.#unwritten = waiting.concat(this.#unwritten);
      if (cause instanceof KeyMissing) return this.#write(batch);
      if (!(cause instanceof CallsealError)) return this.#fail(batch, cause);
      if (batch.length === 1) return batch[0]?.reject(cause);
      // One change refused to go on, which rolled its neighbours back. Halving finds it.
      await this.#write(batch.slice(0, batch.length >> 1));
      await this.#write(batch.slice(batch.length >> 1));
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

  *#apply(batch: Queued[], waiting: AuditEntry[]): SqlTask<Page> {
    const entries = [...waiting];
    const log: Log = (event) => entries.push({ at: Date.now(), ...event });
    for (const wave of wavesOf(groupsIn(batch, this.#database.locksByKey))) {
      const applied = yield* together(wave.map((group) => applyGroup(group, log)));
      if (applied.includes(false)) throw new KeyMissing();
    }
    return yield* appendToPage(this.#page, entries, this.#signer);
  }
}
