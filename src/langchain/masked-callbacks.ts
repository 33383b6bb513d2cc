// Masks what callback handlers are told by the chains, models and events inside a tool.
import type { CallbackManagerForToolRun, Callbacks } from "@langchain/core/callbacks/manager";
import type { RunnableConfig } from "@langchain/core/runnables";
import { AsyncLocalStorageProviderSingleton as ambient } from "@langchain/core/singletons";
import type { CallSecrets } from "../content/secrets/call-secrets.js";

type RunManager = CallbackManagerForToolRun | undefined;

/** Tracers record a run's input in `_createRunFor…`, before `handle…` is called. */
const REPORTS = /^(handle|_createRunFor)/;
/** A secret can be split between pieces, so they are withheld. The run's end reports the whole. */
const REPORTS_PIECES = /^handle(LLMNewToken|ChatModelStreamEvent|ToolEvent)$/;

class CallbackMask {
  readonly #secrets: CallSecrets;
  /** LangChain tells handlers apart by identity, so each has one stand-in. */
  readonly #standIns = new Map<object, object>();

  constructor(secrets: CallSecrets) {
    this.#secrets = secrets;
  }

  config<Config extends RunnableConfig>(config: Config): Config {
    return config.callbacks ? { ...config, callbacks: this.#callbacks(config.callbacks) } : config;
  }

  manager<Manager extends object>(manager: Manager): Manager {
    const copy = Object.assign(Object.create(Object.getPrototypeOf(manager)), manager);
    for (const list of ["handlers", "inheritableHandlers"])
      copy[list] = copy[list].map((handler: object) => this.#handler(handler));
    return copy;
  }

  #callbacks(callbacks: Callbacks): Callbacks {
    return Array.isArray(callbacks) ? callbacks.map((each) => this.#handler(each)) : this.manager(callbacks);
  }

  #handler<Handler extends object>(handler: Handler): Handler {
    const standIn =
      this.#standIns.get(handler) ?? new Proxy(handler, { get: (_, key) => this.#member(handler, key) });
    this.#standIns.set(handler, standIn);
    return standIn as Handler;
  }

  #member(handler: object, key: string | symbol): unknown {
    const member: unknown = Reflect.get(handler, key);
    if (typeof member !== "function" || typeof key !== "string" || key === "constructor") return member;
    if (REPORTS_PIECES.test(key)) return () => undefined;
    if (key === "tapOutputIterable") return (_runId: string, pieces: unknown) => pieces;
    return (...args: unknown[]) => {
      const result = member.apply(handler, REPORTS.test(key) ? this.#secrets.redactor.deep(args) : args);
      return key.startsWith("copy") ? this.#handler(result) : result;
    };
  }
}

/** Runs a tool so that callbacks are masked, whether it finds them in its config, its run manager or the context. */
export function withMaskedCallbacks<Config extends RunnableConfig, Result>(
  secrets: CallSecrets,
  config: Config,
  runManager: RunManager,
  run: (config: Config, runManager: RunManager) => Promise<Result>,
): Promise<Result> {
  if (!secrets.delivers) return run(config, runManager);
  const mask = new CallbackMask(secrets);
  const around = mask.config(ambient.getRunnableConfig() ?? config);
  return ambient.runWithConfig(
    around,
    () => run(mask.config(config), runManager && mask.manager(runManager)),
    true,
  );
}
