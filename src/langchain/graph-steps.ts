// Nodes use the store and call models without passing any hook of ours, and the graph may come from another copy of
// LangChain, whose classes callseal cannot import. But all copies share one AsyncLocalStorage, and enter it with
// each step's config before the step runs. That config leads to the store and the callbacks in use.
import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";
import type { LangGraphRunnableConfig } from "@langchain/langgraph";
import { processWide, wrapOnce } from "../builds.js";
import { configIn } from "./internals.js";

type StepListener = (config: LangGraphRunnableConfig) => void;

const listeners = processWide("step-listeners", () => new Map<string, StepListener>());

/** Calls `listener` before each step of any graph. After a hot reload, it replaces the old one of that `name`. */
export function beforeEachStep(name: string, listener: StepListener): void {
  listeners.set(name, listener);
  const storage = AsyncLocalStorageProviderSingleton.getInstance();
  wrapOnce(storage, ({ run }) => ({
    run(context: unknown, ...rest: unknown[]) {
      const config = configIn(context);
      if (config) for (const each of listeners.values()) each(config);
      return Reflect.apply(run, storage, [context, ...rest]);
    },
  }));
}
