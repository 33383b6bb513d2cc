import { AsyncLocalStorage } from "node:async_hooks";

// Before Node 24, each storage in use slows every promise in the process. So all slots share this one.
const storage = new AsyncLocalStorage<ReadonlyMap<object, unknown>>();

/** A value that follows asynchronous code, like an `AsyncLocalStorage` of its own. */
export class AsyncSlot<Value> {
  getStore(): Value | undefined {
    return storage.getStore()?.get(this) as Value | undefined;
  }

  run<Result>(value: Value, work: () => Result): Result {
    return storage.run(new Map(storage.getStore()).set(this, value), work);
  }
}
