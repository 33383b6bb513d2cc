import { CallsealError } from "../../errors.js";

const MAX_GROUP = 256;

interface Waiting<Item, Result> {
  item: Item;
  resolve(result: Result | Promise<Result>): void;
  reject(error: unknown): void;
}

/** Handles together the items that arrive in one tick, and then all those that arrived meanwhile. */
export function inGroups<Item, Result>(
  handle: (items: Item[]) => Promise<Result[]>,
): (item: Item) => Promise<Result> {
  const queue: Waiting<Item, Result>[] = [];
  let busy = false;

  async function settle(group: Waiting<Item, Result>[]): Promise<void> {
    try {
      const results = await handle(group.map(({ item }) => item));
      for (const [index, { resolve }] of group.entries()) resolve(results[index] as Result);
    } catch (error) {
      // One caller's bad input must not fail the others.
      const isOneCallersFault = error instanceof CallsealError && error.code !== "store_unavailable";
      if (group.length > 1 && isOneCallersFault) for (const one of group) await settle([one]);
      else for (const { reject } of group) reject(error);
    }
  }

  async function drain(): Promise<void> {
    while (queue.length > 0) await settle(queue.splice(0, MAX_GROUP));
    busy = false;
  }

  return (item) =>
    new Promise((resolve, reject) => {
      queue.push({ item, resolve, reject });
      if (!busy) process.nextTick(drain);
      busy = true;
    });
}
