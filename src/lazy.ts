import { AsyncLocalStorage } from "node:async_hooks";

/**
 * Runs `work` outside any graph run. Deno's notebook kernel keeps the context of a first `import()`,
 * which would make the next cell's run look like a subgraph of this one.
 */
export const outsideRun: <Result>(work: () => Result) => Result = AsyncLocalStorage.snapshot();

/**
 * Whether an `import()` failed for want of its package, under Node or in a bundle. A bundler lets an optional
 * package be absent only if its `import()` stands directly in a `try`.
 */
export function isMissingPackage(error: unknown): boolean {
  const { code, message } = Object(error);
  return /MODULE_NOT_FOUND$/.test(code) || /Cannot find (module|package)/.test(message);
}

/** Something that is opened on first use. A failed opening is tried again the next time. */
export class Lazy<Value> {
  readonly #open: () => Promise<Value>;
  #opening: Promise<Value> | undefined;

  constructor(open: () => Promise<Value>) {
    this.#open = open;
  }

  get(): Promise<Value> {
    this.#opening ??= outsideRun(this.#open).catch((error: unknown) => {
      this.#opening = undefined;
      throw error;
    });
    return this.#opening;
  }

  /** The value if something has opened it, without opening it. */
  async ifOpen(): Promise<Value | undefined> {
    return this.#opening?.catch(() => undefined);
  }
}
