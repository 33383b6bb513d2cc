// A script's listener ends with it. The pages that are open get to see how their calls ended first.
import { setTimeout as sleep } from "node:timers/promises";
import type { MiddlewareHandler } from "hono";
import { LRUCache } from "lru-cache";

/** A page that has not asked for this long is closed, or has nothing more to learn. So it bounds the wait too. */
const SILENCE_MS = 2500;
const MAX_WATCHED = 1000;
const CHECK_MS = 25;

export class OpenPages {
  /** When each page last asked about each request. */
  readonly #asked = new LRUCache<string, number>({ max: MAX_WATCHED });
  readonly #flush: () => Promise<void>;
  readonly #beforeExit = (): void => void this.showEnding();
  #ending: Promise<void> | undefined;

  constructor(flush: () => Promise<void>) {
    this.#flush = flush;
  }

  readonly note: MiddlewareHandler = async (context, next) => {
    const page = context.req.header("x-callseal-page");
    const at = performance.now();
    await next();
    if (!page || context.req.method !== "GET" || !context.res.ok) return;
    if (this.#asked.size === 0) process.once("beforeExit", this.#beforeExit);
    this.#asked.set(`${page} ${context.req.path}`, at);
  };

  /** Resolves once each open page has had a reply that holds all that has happened. */
  showEnding(): Promise<void> {
    process.off("beforeExit", this.#beforeExit);
    this.#ending ??= this.#linger().finally(() => {
      this.#ending = undefined;
    });
    return this.#ending;
  }

  async #linger(): Promise<void> {
    if (this.#asked.size === 0) return;
    await this.#flush().catch(() => {});
    const ended = performance.now();
    const isBehind = (at: number): boolean => at < ended && performance.now() - at < SILENCE_MS;
    while ([...this.#asked.values()].some(isBehind)) await sleep(CHECK_MS);
  }
}
