// Where in a run a hook or tool node was called. That is worked out once, on the way in, and then passed by hand.
import { randomUUID } from "node:crypto";
import type { BaseMessage } from "@langchain/core/messages";
import type { LangGraphRunnableConfig } from "@langchain/langgraph";
import { CallsealError } from "../errors.js";
import type { Spender } from "../gate/budget/meter.js";
import type { Pause } from "../gate/call.js";
import { type RunningTool, runAsCaller, runningTool } from "../gate/run/caller.js";
import type { SavedTasks } from "./checkpoints.js";
import {
  ambientConfig,
  type Config,
  checkpointerOf,
  isResuming,
  lifetimeOf,
  namespaceOf,
  withAmbientConfig,
} from "./internals.js";
import { callerIn } from "./tool/running.js";

/** What outlasts one hook, for each part of a run. LangGraph has no place for it, so it is found by that part. */
interface Lasting {
  invocation: {
    id: string;
    /** For each graph that has no `thread_id`, by its namespace, the name that it was first seen under. */
    threads: Map<string, string>;
  };
  run: {
    /** Settled at the first step, so no later state can change it. A resume has none. */
    id: string | undefined;
    hasReachedTools?: boolean;
    /** The ledgers that the checkpoints name for each thread and place. */
    ledgers: Map<string, Promise<string[]>>;
    /** The checkpoints whose resume value is spent, by id. */
    spent?: Map<string, Promise<void>>;
    /** The checkpoints that it carries on from, as they were then, by id. */
    resumedFrom?: Map<string, Promise<SavedTasks>>;
  };
  /** By call. One that is retried takes its answers once. */
  task: Map<string, Pick<Pause, "takeAnswers" | "suspend">>;
  /** By position, the inputs that have reached the gate. Middleware can turn one call into several. */
  attempt: Map<number, string[]>;
}

const states = new WeakMap<object, Partial<Lasting>>();

/** Outside a graph nothing lasts, and each caller gets a new state. */
export function lasting<Part extends keyof Lasting>(
  part: Part,
  config: Config,
  create: () => Lasting[Part],
): Lasting[Part] {
  const key = lifetimeOf[part](config);
  if (!key) return create();
  const parts = states.get(key) ?? {};
  states.set(key, parts);
  parts[part] ??= create();
  return parts[part] as Lasting[Part];
}

export interface Step extends Pick<Lasting, "invocation" | "run"> {
  config: Config;
  messages: readonly BaseMessage[];
  /** Undefined when neither the config nor a message names the conversation. */
  thread: string | undefined;
  caller: RunningTool | undefined;
}

export const hasThreadId = (config: Config): boolean => (config?.configurable?.thread_id ?? null) !== null;

/**
 * With no `thread_id`, the first message names the conversation. A system message cannot, as many may share one.
 * The name lasts for the invocation, so that trimming does not start a clean thread.
 */
function threadOf(
  config: Config,
  messages: readonly BaseMessage[],
  names: Map<string, string>,
): string | undefined {
  if (hasThreadId(config)) return String(config?.configurable?.thread_id).toWellFormed();
  const graph = String(namespaceOf(config)).replace(/[^|]*$/, "");
  const name = names.get(graph) ?? messages.find(({ type }) => type !== "system")?.id;
  if (name) names.set(graph, name);
  return name?.toWellFormed();
}

/** `mayBeginRun` is false for a step that can only be in mid-run. */
export function enterStep(config: Config, messages: readonly BaseMessage[], mayBeginRun: boolean): Step {
  const invocation = lasting("invocation", config, () => ({
    id: randomUUID(),
    threads: new Map(),
  }));
  const begins = mayBeginRun && lifetimeOf.run(config) !== undefined && !isResuming(config);
  const run = lasting("run", config, () => ({ id: begins ? randomUUID() : undefined, ledgers: new Map() }));
  const thread = threadOf(config, messages, invocation.threads);
  return { config, messages, thread, invocation, run, caller: runningTool() };
}

/** Only a resume's first node is told that it is one. A model that is answering a tool is also in mid-run. */
export function enterModelStep(config: Config, messages: readonly BaseMessage[]): Step {
  return enterStep(config, messages, messages.at(-1)?.type !== "tool");
}

/** Whether the step's graph runs inside a tool, as a subagent. An agent's tools run in a node of this name. */
export function isInTool({ config, caller }: Pick<Step, "config" | "caller">): boolean {
  return caller !== undefined || /(^|\|)tools(:[^|]*)?\|/.test(namespaceOf(config) ?? "");
}

export function spenderOf({ thread = randomUUID(), run, caller }: Step): Spender {
  return { thread, run: run.id, caller };
}

/** A checkpointer fails without one, but only after the tools have run, and the next try would run them again. */
export function requireThreadId(config: Config): void {
  if (!checkpointerOf(config) || hasThreadId(config)) return;
  throw new CallsealError(
    "invalid_option",
    'A graph with a checkpointer needs a thread, so no tool ran. Pass { configurable: { thread_id: "…" } }.',
  );
}

/**
 * Runs `work` in the context of the graph task that `own` is from, and gives it that task's config. Middleware with
 * a queue calls its handler in the context of whichever conversation came before.
 */
export function inTaskOf<Result>(
  own: LangGraphRunnableConfig,
  work: (config: LangGraphRunnableConfig) => Result,
): Result {
  const ambient = ambientConfig();
  if (ambient && lifetimeOf.task(ambient) === lifetimeOf.task(own)) return work(ambient);
  return runAsCaller(callerIn(own), () => withAmbientConfig(own, () => work(own)));
}
