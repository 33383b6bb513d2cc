// Carries the mark through long-term memory. Middleware and nodes reach the store without passing any hook of
// ours, and may do so before the first one, so the store's own methods are where to stand.
import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";
import {
  AsyncBatchedStore,
  type BaseStore,
  type Item,
  type LangGraphRunnableConfig,
} from "@langchain/langgraph";
import { LRUCache } from "lru-cache";
import { sha256 } from "#crypto";
import { buildsOf, isInstance } from "../../builds.js";
import { CallsealError } from "../../errors.js";
import type { Gate } from "../../gate/gate.js";
import { currentCaller } from "../../gate/run/caller.js";

const MAX_THREADS = 10_000;
const MAX_MEMORIES_A_USE = 1000;

type Config = LangGraphRunnableConfig | undefined;

/** What one thread did with one store. It waits here until a gate has seen the thread. */
class Activity {
  readonly read = new Set<string>();
  readonly written = new Set<string>();
  owner: { gate: Gate; thread: string } | undefined;

  /** Items stay listed until the service has them, so a call that runs meanwhile reports them too. */
  async report(): Promise<void> {
    const caller = currentCaller();
    while (this.owner && this.read.size + this.written.size > 0) {
      const { gate, thread } = this.owner;
      const read = [...this.read].slice(0, MAX_MEMORIES_A_USE);
      const written = read.length < this.read.size ? [] : [...this.written].slice(0, MAX_MEMORIES_A_USE);
      // A tool can store what it has just fetched, before its result marks the thread.
      const exposed = caller !== undefined && (caller.source !== undefined || !caller.outputIsTrusted);
      try {
        if (await gate.useMemory({ thread, read, written, exposed })) caller?.carry();
      } catch (error) {
        if (!(error instanceof CallsealError && error.code === "closed")) throw error;
        this.owner = undefined;
        return;
      }
      for (const item of read) this.read.delete(item);
      for (const item of written) this.written.delete(item);
    }
  }
}

const byStore = new WeakMap<object, LRUCache<string, Activity>>();
const byRun = new WeakMap<object, Activity>();
const watched = new WeakSet<object>();

/** Each run puts a batching store of its own around the application's. */
const innermost = (store: BaseStore): BaseStore =>
  isInstance(store, AsyncBatchedStore, "@langchain/langgraph") ? Reflect.get(store, "store") : store;

function activityOf(config: Config): Activity | undefined {
  if (!config?.store) return undefined;
  const id = config.configurable?.thread_id;
  if (id === undefined) {
    return byRun.get(config.store) ?? byRun.set(config.store, new Activity()).get(config.store);
  }
  const store = innermost(config.store);
  const threads = byStore.get(store) ?? new LRUCache({ max: MAX_THREADS, memoMethod: () => new Activity() });
  byStore.set(store, threads);
  return threads.memo(String(id));
}

async function note(
  list: "read" | "written",
  items: (Pick<Item, "namespace" | "key"> | null)[],
): Promise<void> {
  const activity = activityOf(AsyncLocalStorageProviderSingleton.getRunnableConfig());
  for (const item of items)
    if (item) activity?.[list].add(sha256(JSON.stringify([item.namespace, item.key])));
  await activity?.report();
}

function watch(store: BaseStore): void {
  if (watched.has(store)) return;
  watched.add(store);
  const { get, search, put } = store;
  const methods: Pick<BaseStore, "get" | "search" | "put"> = {
    async get(...args) {
      const item = await get.apply(this, args);
      await note("read", [item]);
      return item;
    },
    async search(...args) {
      const items = await search.apply(this, args);
      await note("read", items);
      return items;
    },
    async put(...args) {
      await note("written", [{ namespace: args[0], key: args[1] }]);
      return put.apply(this, args);
    },
  };
  Object.assign(store, methods);
}

/** From now on, notes what graphs read and write. A graph with no gate in it is otherwise left alone. */
export function watchStores(): void {
  for (const { prototype } of buildsOf(AsyncBatchedStore, "@langchain/langgraph")) watch(prototype);
}

/** Has `gate` answer for this thread's use of memory. False when the use so far could not be checked. */
export async function watchMemory(gate: Gate, config: Config, thread: string): Promise<boolean> {
  const activity = activityOf(config);
  if (!activity || !config?.store) return true;
  // A tool may hold the application's store itself.
  watch(innermost(config.store));
  activity.owner = { gate, thread };
  return activity.report().then(
    () => true,
    () => false,
  );
}
