// Wakes those who wait for an answer. A notification does so at once. Where none can arrive, as behind a pooler or
// from another process on SQLite, a poll does, which reads only the latest answers however many requests are pending.
import { CallsealError } from "../../errors.js";
import type { Database, Listening } from "../../store/sql.js";
import { answeredSince, pendingUntil, topicOf } from "./request-rows.js";

const POLL_MS = 40;
/** A listening connection can die without a word. */
const POLL_WHILE_LISTENING_MS = 1000;
/** An answer takes its time before it commits, and from another machine's clock. */
const OVERLAP_MS = 5000;
/** Finds even an answer whose time is further off than that. */
const READ_AGAIN_MS = 30_000;

interface Waiter {
  /** As last read. A grant's first signature can bring it forward. */
  expiresAt?: number;
  wake(): void;
}

export class Watcher {
  readonly #database: Database;
  readonly #waiters = new Map<string, Set<Waiter>>();
  #listening: Listening | undefined;
  #timer: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(database: Database) {
    this.#database = database;
  }

  async settled(id: string, signal?: AbortSignal): Promise<void> {
    do {
      signal?.throwIfAborted();
      if (this.#closed)
        throw new CallsealError("closed", "The seal was closed while a call awaited approval.");
    } while (await this.#waitIfPending(id, signal));
  }

  close(): void {
    this.#closed = true;
    this.#stop();
    this.#wakeAll();
  }

  /** False if the request is settled. Otherwise true, once that may have changed. */
  async #waitIfPending(id: string, signal: AbortSignal | undefined): Promise<boolean> {
    const waiter: Waiter = { wake() {} };
    const woken = new Promise<void>((resolve) => {
      waiter.wake = () => resolve();
    });
    // It joins before it reads, so no answer falls between the two.
    const topic = topicOf(id);
    const waiters = this.#waiters.get(topic) ?? new Set();
    this.#waiters.set(topic, waiters.add(waiter));
    signal?.addEventListener("abort", waiter.wake);
    let timer: NodeJS.Timeout | undefined;
    try {
      const readAt = Date.now();
      waiter.expiresAt = await this.#database.read(pendingUntil(id));
      if (waiter.expiresAt === undefined) return false;
      this.#start(readAt);
      // This timer alone keeps the process alive.
      timer = setTimeout(waiter.wake, Math.min(waiter.expiresAt - readAt, READ_AGAIN_MS));
      await woken;
      return true;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", waiter.wake);
      waiters.delete(waiter);
      if (waiters.size === 0) this.#waiters.delete(topic);
    }
  }

  #wakeAll(): void {
    for (const waiters of this.#waiters.values()) for (const { wake } of waiters) wake();
  }

  #start(since: number): void {
    if (this.#listening || this.#closed) return;
    this.#listening = this.#database.listen({
      heard: (topic) => {
        for (const { wake } of this.#waiters.get(topic) ?? []) wake();
      },
      missed: () => this.#wakeAll(),
    });
    this.#pollLater(since);
  }

  #stop(): void {
    clearTimeout(this.#timer);
    this.#listening?.close();
    this.#listening = undefined;
  }

  #pollLater(since: number): void {
    const ms = this.#listening?.hearsAll ? POLL_WHILE_LISTENING_MS : POLL_MS;
    this.#timer = setTimeout(() => this.#poll(since), ms).unref();
  }

  async #poll(since: number): Promise<void> {
    if (this.#waiters.size === 0) return this.#stop();
    const now = Date.now();
    // On a failure everyone wakes, and meets it in their own read.
    const answers = await this.#database.read(answeredSince(since - OVERLAP_MS)).catch(() => this.#wakeAll());
    for (const { id, status, expires_at } of answers ?? []) {
      for (const { expiresAt, wake } of this.#waiters.get(topicOf(id)) ?? [])
        if (status !== "pending" || expires_at !== expiresAt) wake();
    }
    if (!this.#closed) this.#pollLater(now);
  }
}
