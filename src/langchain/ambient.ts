import type { RunnableConfig } from "@langchain/core/runnables";
import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";

const CHILD_CONFIG = Symbol.for("lc:child_config");

/**
 * Runs `work` with `config` as what `getConfig()`, `interrupt()` and inner runnables find. LangChain's
 * `runWithConfig` would either start a new trace, which is slow, or leave no config at all.
 */
export function withAmbientConfig<Result>(config: RunnableConfig, work: () => Result): Result {
  const storage = AsyncLocalStorageProviderSingleton.getInstance();
  const run = storage.getStore() ?? {};
  const extra = { ...run.extra, [CHILD_CONFIG]: config };
  return storage.run({ __proto__: Object.getPrototypeOf(run), ...run, extra }, work);
}
