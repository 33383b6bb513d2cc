// Masks what the chains, models and graphs inside a tool tell to callback handlers, streams and checkpoints.
import type { Callbacks } from "@langchain/core/callbacks/manager";
import type { RunnableConfig } from "@langchain/core/runnables";
import { getConfig } from "@langchain/langgraph";
import type { CallSecrets } from "../../content/secrets/call-secrets.js";
import type { Redactor } from "../../content/secrets/redactor.js";
import { REPORTING_METHOD, type RunTask, withAmbientConfig, wrapOutlets } from "../internals.js";

/** A secret can be split between pieces, so they are withheld. The run's end reports the whole. */
const REPORTS_PIECES = /^handle(LLMNewToken|ChatModelStreamEvent|ToolEvent)$/;

/** Acts as `target` does, but its `methods` are given masked arguments. */
function maskingInput<Target extends object>(target: Target, methods: string[], redactor: Redactor): Target {
  return new Proxy(target, {
    get(_, key) {
      const member: unknown = Reflect.get(target, key);
      if (typeof member !== "function" || key === "constructor") return member;
      const masks = methods.includes(key as string);
      return (...args: unknown[]) => member.apply(target, masks ? redactor.deep(args) : args);
    },
  });
}

type Adapt = <Config extends RunnableConfig>(config: Config) => Config;

/** The graph records a `task()` with masked input and result. The tool gets the true result, unless it is replayed. */
function maskingTasks(runTask: RunTask, redactor: Redactor, mask: Adapt): RunTask {
  return async (task, name, input, options) => {
    let ran: { result: unknown } | undefined;
    const masked = async (): Promise<unknown> => {
      try {
        // The graph gives a task a config of its own, with nothing masked but the callbacks.
        ran = { result: await withAmbientConfig(mask(getConfig()), () => task(...input)) };
      } catch (error) {
        throw redactor.deep(error);
      }
      return redactor.deep(ran.result);
    };
    const recorded = await runTask(masked, name, redactor.deep(input), options);
    return ran ? ran.result : recorded;
  };
}

export class InnerRunMask {
  readonly #secrets: CallSecrets;
  readonly #handOn: Adapt;
  /** LangChain tells handlers apart by identity, so each has one stand-in. */
  readonly #standIns = new Map<object, object>();

  constructor(secrets: CallSecrets, handOn: Adapt) {
    this.#secrets = secrets;
    this.#handOn = handOn;
  }

  config<Config extends RunnableConfig>(config: Config): Config {
    return { ...this.#maskGraph(config), callbacks: config.callbacks && this.#callbacks(config.callbacks) };
  }

  readonly #maskGraph: Adapt = (config) => {
    const { redactor, vault } = this.#secrets;
    const configurable = wrapOutlets(config, {
      // A graph resumes from its checkpoints, so only what is certain to be a secret is taken out of them.
      checkpointer: (saver) => maskingInput(saver, ["put", "putWrites"], vault.knownRedactor),
      stream: (stream) => maskingInput(stream, ["push"], redactor),
      runTask: (runTask) => maskingTasks(runTask, vault.knownRedactor, this.#maskGraph),
    });
    return this.#handOn({ ...config, configurable });
  };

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
      const result = member.apply(
        handler,
        REPORTING_METHOD.test(key) ? this.#secrets.redactor.deep(args) : args,
      );
      return key.startsWith("copy") ? this.#handler(result) : result;
    };
  }
}
