import { MAX_TIMEOUT_MS } from "../capture.js";
import type { Backend } from "./backend.js";
import { Cell } from "./cell.js";
import { type Layout, type Mount, stampOf } from "./layout.js";

/** Starts sandboxes ahead of need. None is used twice. */
export class Pool {
  readonly #backend: Backend;
  readonly #layout: Layout;
  readonly #cells = new Set<Cell>();
  #spares: Cell[] = [];
  #stamp = "";
  #closed = false;

  constructor(backend: Backend, layout: Layout) {
    this.#backend = backend;
    this.#layout = layout;
  }

  take(): Cell {
    const mounts = this.#currentMounts();
    return this.#spares.shift() ?? this.#start(mounts);
  }

  /** Tops up after the caller has had its result, which setting up a sandbox would slow. */
  refillSoon(): void {
    setTimeout(() => {
      try {
        if (!this.#closed) this.#refill();
      } catch {
        // The next command meets the same problem, and has a caller to tell.
      }
    }).unref();
  }

  async close(): Promise<void> {
    this.#closed = true;
    const keepProcessAlive = setInterval(() => {}, MAX_TIMEOUT_MS);
    for (const cell of this.#cells) cell.kill();
    await Promise.all([...this.#cells].map((cell) => cell.ended));
    await this.#backend.close?.();
    clearInterval(keepProcessAlive);
  }

  #refill(): void {
    const mounts = this.#currentMounts();
    while (this.#spares.length < this.#backend.spares) this.#spares.push(this.#start(mounts));
  }

  /** Also drops the spares that have died, or that were built for files since replaced. */
  #currentMounts(): Mount[] {
    const mounts = this.#layout.mounts();
    const stamp = stampOf(mounts);
    if (stamp !== this.#stamp) for (const stale of this.#spares.splice(0)) stale.kill();
    this.#stamp = stamp;
    this.#spares = this.#spares.filter((cell) => cell.alive);
    return mounts;
  }

  #start(mounts: Mount[]): Cell {
    const cell = new Cell(this.#backend, mounts);
    this.#cells.add(cell);
    void cell.ended.then(() => this.#cells.delete(cell));
    return cell;
  }
}
