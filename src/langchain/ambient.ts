import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";
import type { LangGraphRunnableConfig as Config } from "@langchain/langgraph";
import { type RunningTool, runAsCaller, runningTool } from "../gate/run/caller.js";

const CHILD_CONFIG = Symbol.for("lc:child_config");
/** Holds a function, which nothing that copies, masks or stores a config looks into. */
const CALLER = "__callseal_caller";

/** For the `configurable` that a running tool hands on. */
export function namingCaller(): Record<string, unknown> {
  const tool = runningTool();
  return { [CALLER]: () => tool };
}

/** The tool that `config` came down from. Unlike the async context, it is the same on every resume and replay. */
export function callerIn(config: Config | undefined): RunningTool | undefined {
  return config?.configurable?.[CALLER]?.();
}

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
  if (ambient && isOwn) return work(ambient);
  return runAsCaller(callerIn(own), () => withAmbientConfig(own, () => work(own)));
}
