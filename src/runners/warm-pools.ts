import { whenIdle } from "../shared.js";

export interface WarmPool {
  /** Ends the processes that wait for work. The pool stays usable. */
  cool(): void;
}

/** Bounds what waits for work: a pool cools once it has been idle, or when `max` others were used after it. */
export class WarmPools {
  readonly #max: number;
  /** The most recently used is last. */
  readonly #timers = new Map<WarmPool, NodeJS.Timeout>();

  constructor(max: number) {
    this.#max = max;
  }

  touch(pool: WarmPool): void {
    const timer = this.#timers.get(pool)?.refresh() ?? whenIdle(() => this.#cool(pool));
    if (this.#timers.size > 1) this.#timers.delete(pool);
    this.#timers.set(pool, timer);
    if (this.#timers.size <= this.#max) return;
    const [oldest] = this.#timers.keys();
    if (oldest) this.#cool(oldest);
  }

  forget(pool: WarmPool): void {
    clearTimeout(this.#timers.get(pool));
    this.#timers.delete(pool);
  }

  #cool(pool: WarmPool): void {
    this.forget(pool);
    pool.cool();
  }
}
