/** Runs one thread's side effects one at a time, in order of arrival. */
export class ThreadLock {
  readonly #queues = new Map<string, Promise<void>>();
  /** For each thread, the scopes of the calls that hold a turn, outermost first. */
  readonly #holders = new Map<string, string[]>();

  async take<Result>(thread: string, scope: string, work: () => Promise<Result>): Promise<Result> {
    // A tool that runs a subagent holds the turn, so the subagent's calls queue among themselves instead.
    const parent = this.#holders.get(thread)?.findLast((holder) => scope.startsWith(`${holder}|`));
    const queue = JSON.stringify([thread, parent]);
    const previous = this.#queues.get(queue);
    let release = (): void => {};
    const mine = new Promise<void>((resolve) => {
      release = resolve;
    });
    this.#queues.set(queue, mine);
    await previous;

    const holders = this.#holders.get(thread) ?? [];
    this.#holders.set(thread, holders);
    holders.push(scope);
    try {
      return await work();
    } finally {
      holders.splice(holders.lastIndexOf(scope), 1);
      if (holders.length === 0) this.#holders.delete(thread);
      if (this.#queues.get(queue) === mine) this.#queues.delete(queue);
      release();
    }
  }
}
