import { CallsealError } from "../errors.js";

/** Work that closing has to wait for. */
export class InFlight {
  readonly #running = new Set<Promise<unknown>>();
  #closed = false;

  async run<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.#closed) throw new CallsealError("closed", "The seal is closed.");
    const running = work();
    this.#running.add(running);
    try {
      return await running;
    } finally {
      this.#running.delete(running);
    }
  }

  /** Refuses new work, and resolves once the rest has ended. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.allSettled(this.#running);
  }
}

/** Opens the authority if need be, and keeps it from closing until `work` has ended. */
export async function withAuthority<Authority extends { whileOpen: InFlight["run"] }, Result>(
  open: () => Promise<Authority>,
  work: (authority: Authority) => Promise<Result>,
): Promise<Result> {
  const authority = await open();
  return authority.whileOpen(() => work(authority));
}
