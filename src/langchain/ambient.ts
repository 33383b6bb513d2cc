import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";
import type { LangGraphRunnableConfig as Config } from "@langchain/langgraph";

const CHILD_CONFIG = Symbol.for("lc:child_config");

/**
 * Runs `work` with `config` as what `getConfig()`, `interrupt()` and inner runnables find. LangChain's
 * `runWithConfig` would either start a new trace, which is slow, or leave no config at all.
 */
export function withAmbientConfig<Result>(config: Config, work: () => Result): Result {
  const storage = AsyncLocalStorageProviderSingleton.getInstance();
  const run = storage.getStore() ?? {};
  const extra = { ...run.extra, [CHILD_CONFIG]: config };
  return storage.run({ __proto__: Object.getPrototypeOf(run), ...run, extra }, work);
}

/**
 * Runs `work` in the context of the graph task that `own` is from, and gives it that task's config. Middleware with
 * a queue calls its handler in the context of whichever conversation came before.
 */
export function inTaskOf<Result>(own: Config, work: (config: Config) => Result): Result {
  const ambient: Config | undefined = AsyncLocalStorageProviderSingleton.getRunnableConfig();
  const isOwn = ambient?.configurable?.__pregel_scratchpad === own.configurable?.__pregel_scratchpad;
  return ambient && isOwn ? work(ambient) : withAmbientConfig(own, () => work(own));
}
