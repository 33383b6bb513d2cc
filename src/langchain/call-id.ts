// Names a call in a way that every resume, replay and process agrees on.
import { randomUUID } from "node:crypto";
import type { AIMessage, BaseMessage } from "@langchain/core/messages";
import type { ToolCall } from "@langchain/core/messages/tool";
import type { LangGraphRunnableConfig } from "@langchain/langgraph";
import { sha256 } from "#crypto";
import { currentCaller } from "../gate/run/caller.js";
import { callerIn } from "./ambient.js";
import { audienceOf, threadOf } from "./thread.js";
import { GraphHistory } from "./trust/graph-history.js";

type Config = LangGraphRunnableConfig | undefined;

/** For each attempt at a graph task, the inputs that have reached the gate. Middleware can turn one call into several. */
const inputsByAttempt = new WeakMap<object, Map<number, string[]>>();

function inputsOf(attempt: object, position: number): string[] {
  const byPosition = inputsByAttempt.get(attempt) ?? new Map<number, string[]>();
  const inputs = byPosition.get(position) ?? [];
  inputsByAttempt.set(attempt, byPosition.set(position, inputs));
  return inputs;
}

/** Where the model's latest calls are, or -1. A resume may have added messages after them. */
export function askingIndex(messages: readonly BaseMessage[]): number {
  return messages.findLastIndex(
    (message) => message.type === "ai" && (message as AIMessage).tool_calls?.length,
  );
}

export class Place {
  readonly thread: string;
  readonly history: GraphHistory;
  readonly #config: Config;
  readonly #call: ToolCall;
  readonly #position: number;
  readonly #taskId: string;

  /** `position` tells apart calls that share one graph task. Call ids cannot: they may be empty or repeated. */
  constructor(config: Config, messages: readonly BaseMessage[], call: ToolCall, position: number) {
    this.#config = config;
    this.#call = call;
    this.#position = position;
    this.#taskId = config?.configurable?.__pregel_task_id ?? randomUUID();
    this.thread = threadOf(config, messages) ?? this.#taskId;
    this.history = new GraphHistory(messages, call, this.thread, config?.configurable?.checkpoint_ns ?? "");
  }

  get audience(): string {
    return audienceOf(this.#config, this.thread);
  }

  /** Always within the scope of the tool that made the call, even if that tool runs no graph for it. */
  scopeIn(config: Config): string {
    const own: string = config?.configurable?.checkpoint_ns ?? this.#taskId;
    const outer = currentCaller()?.call.scope;
    return outer === undefined || own.startsWith(`${outer}|`) ? own : `${outer}|${own}`;
  }

  task(config: Config = this.#config): string {
    return `${this.#nameByMessage(config) ?? this.#taskId}/${this.#position}`;
  }

  /** The same id and input again is the same call, and gets its stored result. Anything else is another call. */
  taskFor(inputHash: string, toolConfig: Config): string {
    // What a middleware is told of its task is not all that the tool is told.
    const config = this.#config?.executionInfo ? this.#config : toolConfig;
    const inputs = inputsOf(config?.executionInfo ?? this, this.#position);
    const input = `${inputHash} ${this.#call.id}`;
    const known = inputs.indexOf(input);
    return `${this.task(config)}/${known === -1 ? inputs.push(input) - 1 : known}`;
  }

  /**
   * Replaying an old checkpoint forks it, and a fork's tasks get new ids. The model's message is the same in
   * every fork, so a call that came from one is named by that message and its place in the graph.
   */
  #nameByMessage(config: Config): string | undefined {
    if (!config?.configurable?.__pregel_checkpointer) return undefined;
    const index = askingIndex(this.history.messages);
    const message = this.history.messages[index] as AIMessage | undefined;
    const asked = message?.tool_calls?.filter(({ id }) => id === this.#call.id);
    if (!message?.id || !asked?.length) return undefined;
    const nodes = String(config.configurable.checkpoint_ns).replace(/:[^|]*/g, "");
    const where = [callerIn(config)?.exposure.call.task, nodes, config.metadata?.langgraph_path];
    try {
      return sha256(JSON.stringify([where, message.id, index, asked.map(({ name, args }) => [name, args])]));
    } catch {
      // Arguments with no JSON form are refused further on.
      return undefined;
    }
  }
}
