// Activity: the log as one row a call. The signed log is the truth, and each answer says how far behind it is.
import { setImmediate as breathe } from "node:timers/promises";
import type { Backing } from "../core.js";
import { indexSome, lags, refoldLapsed } from "./indexing.js";
import { pageOf, summaryOf } from "./search.js";
import type { ActivityFilter, ActivityPage, ActivitySummary } from "./views.js";

/** How long a reader waits for the index before it takes an answer that is behind. */
const READERS_WAIT_MS = 200;
const FOLLOW_EVERY_MS = 5000;

export class Activity {
  readonly #backing: Backing;
  /** The latest of the rounds, which run one after another. It never rejects. */
  #rounds: Promise<unknown> = Promise.resolve();
  #next: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(backing: Backing) {
    this.#backing = backing;
  }

  async page(filter: ActivityFilter & { before?: string } = {}): Promise<ActivityPage> {
    const behind = await this.#freshen();
    return { ...(await this.#backing.database.read(pageOf(filter))), behind };
  }

  async summary(filter: ActivityFilter = {}): Promise<ActivitySummary> {
    const behind = await this.#freshen();
    return { ...(await summaryOf(this.#backing.database, filter)), behind };
  }

  /** Resolves once the index reflects every record that is in the log now. */
  catchUp(): Promise<void> {
    // A round that has begun may have missed a record, so callers share the one after it.
    this.#next ??= this.#rounds.then(() => {
      this.#next = undefined;
      return this.#round();
    });
    this.#rounds = this.#next.catch(() => {});
    return this.#next;
  }

  /** Keeps the index up to date until the store is closed. A reader meets any failure again, and is told of it. */
  follow(): void {
    if (this.#closed) return;
    this.#timer ??= setInterval(() => void this.catchUp(), FOLLOW_EVERY_MS).unref();
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#timer);
    await this.#rounds;
  }

  async #round(): Promise<void> {
    const { database } = this.#backing;
    if (this.#closed) return;
    for (let lag of await database.read(lags())) {
      while (lag.behind > 0 && !this.#closed) {
        lag = await indexSome(database, lag);
        await breathe();
      }
    }
    while (!this.#closed && (await refoldLapsed(database))) await breathe();
  }

  /** Gives how many records are still missing after a short wait. The round goes on in the background. */
  async #freshen(): Promise<number> {
    let timer: NodeJS.Timeout | undefined;
    const waited = new Promise<false>((resolve) => {
      timer = setTimeout(resolve, READERS_WAIT_MS, false);
    });
    const isCurrent = await Promise.race([this.catchUp().then(() => true), waited]).finally(() =>
      clearTimeout(timer),
    );
    if (isCurrent) return 0;
    return (await this.#backing.database.read(lags())).reduce((sum, { behind }) => sum + behind, 0);
  }
}
