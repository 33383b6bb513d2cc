// Carries the mark through long-term memory. Middleware and nodes reach the store without passing any hook of
// ours, and may do so before the first one, so the store's own methods are where to stand.
import type { BaseStore, Item, LangGraphRunnableConfig } from "@langchain/langgraph";
import { LRUCache } from "lru-cache";
import { sha256 } from "#crypto";
import { processWide, wrapOnce } from "../../builds.js";
import { CallsealError } from "../../errors.js";
import type { Gate } from "../../gate/gate.js";
import { currentCaller } from "../../gate/run/caller.js";
import { beforeEachStep } from "../graph-steps.js";
import { ambientConfig, applicationStore, type Config } from "../internals.js";

const MAX_OWNED_THREADS = 10_000;
const MAX_WAITING_BYTES = 4_000_000;
const MAX_FORGOTTEN_THREADS = 100_000;
const MAX_SHARED_BYTES = 250_000;
const MAX_MEMORIES_A_USE = 1000;
const DIGEST_BYTES = 32;
const THREAD_BYTES = 300;
const REFERENCE_BYTES = 8;

type Ledger = Pick<Gate, "useMemory" | "mark">;
type List = "read" | "written";
/** The digests of the items in one `get`, `search` or `put`, end to end, a byte to a character. */
type Digests = string;
type Unreported = Record<List, Digests[]> & { bytes: number };
/** Reports a thread's use of memory to the gate that has seen the thread. */
type Owner = () => Promise<void>;

/** Sized by entry, since a `max` would allocate every slot at once. */
const lru = <Value extends {}>(maxSize: number): LRUCache<string, Value> =>
  new LRUCache({ maxSize, sizeCalculation: () => 1 });

/** What threads did with one store. It waits here until a gate has seen the thread, which may be never. */
class StoreUse {
  readonly owners = lru<Owner>(MAX_OWNED_THREADS);
  /** Threads whose reads were dropped to make room. They count as having read untrusted content. */
  readonly forgotten = lru<true>(MAX_FORGOTTEN_THREADS);
  readonly unreported = new LRUCache<string, Unreported>({
    maxSize: MAX_WAITING_BYTES,
    sizeCalculation: ({ bytes }) => Math.min(bytes, MAX_WAITING_BYTES),
    dispose: ({ read }, thread, reason) => {
      if (reason === "evict" && read.length > 0) this.forgotten.set(thread, true);
    },
  });
  /** Threads that get the same items share one string. */
  readonly #shared = new LRUCache<Digests, Digests>({
    maxSize: MAX_SHARED_BYTES,
    sizeCalculation: (digests) => digests.length + THREAD_BYTES,
  });

  add(thread: string, list: List, digests: Digests): void {
    const before = this.unreported.get(thread) ?? { read: [], written: [], bytes: THREAD_BYTES };
    const shared = this.#shared.get(digests);
    if (!shared) this.#shared.set(digests, digests);
    before[list].push(shared ?? digests);
    const bytes = before.bytes + REFERENCE_BYTES + (shared ? 0 : digests.length);
    this.unreported.set(thread, { ...before, bytes });
  }
}

const uses = processWide("store-uses", () => new WeakMap<object, StoreUse>());

/** With no `thread_id`, the use belongs to the run, and goes when the run's own store does. */
function useIn(config: Config): { use: StoreUse; key: string } | undefined {
  if (!config?.store) return undefined;
  const id = config.configurable?.thread_id;
  const store = id === undefined ? config.store : applicationStore(config.store);
  const use = uses.get(store) ?? new StoreUse();
  uses.set(store, use);
  return { use, key: String(id) };
}

function pack(items: Pick<Item, "namespace" | "key">[]): Digests {
  const hashes = items.map(({ namespace, key }) => sha256(JSON.stringify([namespace, key])));
  return Buffer.concat(hashes.map((hash) => Buffer.from(hash, "base64url"))).toString("latin1");
}

function unpack(lists: Digests[]): string[] {
  const bytes = Buffer.from(lists.join(""), "latin1");
  const hashes = new Set<string>();
  for (let at = 0; at < bytes.length; at += DIGEST_BYTES)
    hashes.add(bytes.toString("base64url", at, at + DIGEST_BYTES));
  return [...hashes];
}

/** Items stay listed until the service has them, so a call that runs meanwhile reports them too. */
async function report(gate: Ledger, thread: string, use: StoreUse, key: string): Promise<void> {
  const caller = currentCaller();
  if (use.forgotten.has(key)) {
    await gate.mark(thread, "long-term memory");
    use.forgotten.delete(key);
    caller?.carry();
  }
  const reported = use.unreported.get(key);
  if (!reported) return;
  const [allRead, allWritten] = [unpack(reported.read), unpack(reported.written)];
  // A tool can store what it has just fetched, before its result marks the thread.
  const exposed = caller !== undefined && (caller.source !== undefined || !caller.outputIsTrusted);
  while (allRead.length + allWritten.length > 0) {
    const read = allRead.splice(0, MAX_MEMORIES_A_USE);
    const written = allRead.length > 0 ? [] : allWritten.splice(0, MAX_MEMORIES_A_USE);
    if (await gate.useMemory({ thread, read, written, exposed })) caller?.carry();
  }
  // Whatever has been added meanwhile is being reported by its own call, which then clears the list.
  if (use.unreported.peek(key) === reported) use.unreported.delete(key);
}

async function note(list: List, given: (Pick<Item, "namespace" | "key"> | null)[]): Promise<void> {
  const items = given.filter((item) => item !== null && item !== undefined);
  const found = items.length > 0 && useIn(ambientConfig());
  if (!found) return;
  found.use.add(found.key, list, pack(items));
  await found.use.owners.get(found.key)?.();
}

function notingMethods({ get, search, put }: BaseStore): Pick<BaseStore, "get" | "search" | "put"> {
  return {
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
}

function watchStoreOf({ store }: LangGraphRunnableConfig): void {
  if (typeof store?.search !== "function") return;
  wrapOnce(store, notingMethods);
  // A node or a tool may hold the application's store itself.
  wrapOnce(applicationStore(store), notingMethods);
}

/** From now on, notes what graphs read and write. A graph with no gate in it is otherwise left alone. */
export function watchStores(): void {
  beforeEachStep("stores", watchStoreOf);
}

/** Has `gate` answer for this thread's use of memory. False when the use so far could not be checked. */
export async function watchMemory(gate: Ledger, config: Config, thread: string): Promise<boolean> {
  const found = useIn(config);
  if (!found) return true;
  const { use, key } = found;
  // The store outlives a seal that is made for one request.
  const held = new WeakRef(gate);
  const owner: Owner = async () => {
    const ledger = held.deref();
    try {
      if (ledger) return await report(ledger, thread, use, key);
    } catch (error) {
      if (!(error instanceof CallsealError && error.code === "closed")) throw error;
    }
    if (use.owners.peek(key) === owner) use.owners.delete(key);
  };
  use.owners.set(key, owner);
  return owner().then(
    () => true,
    () => false,
  );
}
