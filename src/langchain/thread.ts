// Says which conversation a step belongs to.
import { randomUUID } from "node:crypto";
import type { BaseMessage } from "@langchain/core/messages";
import type { LangGraphRunnableConfig } from "@langchain/langgraph";
import { CallsealError } from "../errors.js";

type Config = LangGraphRunnableConfig | undefined;

interface Invocation {
  id: string;
  /** For each graph that has no `thread_id`, by its namespace, the name that it was first seen under. */
  threads: Map<string, string>;
}

const invocations = new WeakMap<object, Invocation>();

/** LangGraph makes this signal for each outermost `invoke`, and its subgraphs inherit it. */
function invocationOf(config: Config): Invocation | undefined {
  const signal: object | undefined = config?.configurable?.__pregel_abort_signals?.externalAbortSignal;
  if (signal && !invocations.has(signal)) invocations.set(signal, { id: randomUUID(), threads: new Map() });
  return signal && invocations.get(signal);
}

/**
 * With no `thread_id`, the first message names the conversation. A system message cannot, as many may share one.
 * The name lasts for the invocation, so that trimming does not start a clean thread.
 */
function unnamedThread(config: Config, messages: readonly BaseMessage[]): string | undefined {
  const threads = invocationOf(config)?.threads;
  const graph = String(config?.configurable?.checkpoint_ns).replace(/[^|]*$/, "");
  const name = threads?.get(graph) ?? messages.find(({ type }) => type !== "system")?.id;
  if (name) threads?.set(graph, name);
  return name;
}

export function threadOf(config: Config, messages: readonly BaseMessage[] = []): string | undefined {
  const id = config?.configurable?.thread_id ?? unnamedThread(config, messages);
  return id === undefined || id === null ? undefined : String(id).toWellFormed();
}

const hasThreadId = (config: Config): boolean => (config?.configurable?.thread_id ?? null) !== null;

/** A checkpointer fails without one, but only after the tools have run, and the next try would run them again. */
export function requireThreadId(config: Config): void {
  if (!config?.configurable?.__pregel_checkpointer || hasThreadId(config)) return;
  throw new CallsealError(
    "invalid_option",
    'A graph with a checkpointer needs a thread, so no tool ran. Pass { configurable: { thread_id: "…" } }.',
  );
}

/** Who may be given a cached result. Users with no `thread_id` may all begin with the same example message. */
export function audienceOf(config: Config, thread: string): string {
  return hasThreadId(config) ? thread : `${thread} ${invocationOf(config)?.id}`;
}
