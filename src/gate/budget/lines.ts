// Parallel requests share a budget. One that finds it reserved waits for the others' change before it gives up.
import type { Reserved } from "../../service/ledger/budgets.js";

interface Line {
  last: Promise<unknown>;
  running: Set<Promise<unknown>>;
  members: number;
}

export class Lines {
  readonly #lines = new Map<string, Line>();

  /** Reserves in the order of arrival, then does `work` alongside the others. */
  async join<Result>(
    thread: string,
    reserve: (canWait: boolean) => Promise<Reserved>,
    work: (reserved: Reserved) => Promise<Result>,
  ): Promise<Result> {
    const line: Line = this.#lines.get(thread) ?? { last: Promise.resolve(), running: new Set(), members: 0 };
    this.#lines.set(thread, line);
    line.members++;
    const started = line.last.then(async () => {
      for (;;) {
        const others = [...line.running];
        const reserved = await reserve(others.length > 0);
        if (others.length > 0 && reserved.output === undefined) {
          await Promise.race(others);
          continue;
        }
        const result = work(reserved);
        const ended: Promise<unknown> = result.catch(() => {}).then(() => line.running.delete(ended));
        line.running.add(ended);
        return { result };
      }
    });
    line.last = started.catch(() => {});
    try {
      return await (await started).result;
    } finally {
      if (--line.members === 0) this.#lines.delete(thread);
    }
  }
}
