// Names a call in a way that every resume, replay and process agrees on. These names are stored: they cannot change.
import { randomUUID } from "node:crypto";
import type { AIMessage, BaseMessage, ToolMessage } from "@langchain/core/messages";
import type { ToolCall } from "@langchain/core/messages/tool";
import { sha256 } from "#crypto";
import { visitOf } from "./checkpoints.js";
import { textOf } from "./history.js";
import {
  type Config,
  checkpointerOf,
  lifetimeOf,
  namespaceOf,
  nodesOf,
  pathOf,
  taskIdOf,
} from "./internals.js";
import { hasThreadId, lasting, type Step } from "./step.js";
import { callerIn } from "./tool/running.js";

/** Where the model's latest calls are, or -1. A resume may have added messages after them. */
export function askingIndex(messages: readonly BaseMessage[]): number {
  return messages.findLastIndex(
    (message) => message.type === "ai" && (message as AIMessage).tool_calls?.length,
  );
}

/** All of a message that a checkpoint gives back unchanged. */
function contentOf(message: BaseMessage): unknown {
  const calls = (message as AIMessage).tool_calls?.map(({ id, name, args }) => [id ?? "", name, args]);
  return [
    message.type,
    message.id ?? "",
    textOf(message),
    calls ?? [],
    (message as ToolMessage).tool_call_id ?? "",
  ];
}

export function hashOf(value: unknown): string | undefined {
  try {
    return sha256(JSON.stringify(value));
  } catch {
    // Arguments with no JSON form are refused further on.
    return undefined;
  }
}

export class CallIdentity {
  readonly thread: string;
  readonly #step: Step;
  readonly #call: ToolCall;
  readonly #position: number;
  readonly #taskId: string;
  /** Stands in for the attempt's own list outside a graph. */
  readonly #inputs = new Map<number, string[]>();
  #byMessage: { config: Config; name: string | undefined } | undefined;

  /** `position` tells apart calls that share one graph task. Call ids cannot: they may be empty or repeated. */
  constructor(step: Step, call: ToolCall, position: number) {
    this.#step = step;
    this.#call = call;
    this.#position = position;
    this.#taskId = taskIdOf(step.config) ?? randomUUID();
    this.thread = step.thread ?? this.#taskId;
  }

  /** Who may be given a cached result. Users with no `thread_id` may all begin with the same example message. */
  get audience(): string {
    const { config, invocation } = this.#step;
    return hasThreadId(config) ? this.thread : `${this.thread} ${invocation.id}`;
  }

  /** Always within the scope of the tool that made the call, even if that tool runs no graph for it. */
  scopeIn(config: Config): string {
    const own = namespaceOf(config) ?? this.#taskId;
    const outer = this.#step.caller?.call.scope;
    return outer === undefined || own.startsWith(`${outer}|`) ? own : `${outer}|${own}`;
  }

  /** The name of a call that is refused before its input is known. */
  get task(): string {
    return `${this.#nameByMessage(this.#step.config) ?? this.#taskId}/${this.#position}`;
  }

  /** The same id and input again is the same call, and gets its stored result. Anything else is another call. */
  async nameFor(
    inputHash: string,
    toolConfig: Config,
    isSigned: boolean,
  ): Promise<{ task: string; formerTask?: string }> {
    // What a middleware is told of its task is not all that the tool is told.
    const config = lifetimeOf.attempt(this.#step.config) ? this.#step.config : toolConfig;
    const byPosition = lasting("attempt", config, () => this.#inputs);
    const inputs = byPosition.get(this.#position) ?? [];
    byPosition.set(this.#position, inputs);
    const input = `${inputHash} ${this.#call.id}`;
    const known = inputs.indexOf(input);
    const ending = `/${this.#position}/${known === -1 ? inputs.push(input) - 1 : known}`;

    const byMessage = this.#nameByMessage(config);
    if (byMessage) return { task: byMessage + ending };
    const byHistory = isSigned && (await this.#nameByHistory(config));
    const byTask = this.#taskId + ending;
    return byHistory ? { task: byHistory + ending, formerTask: byTask } : { task: byTask };
  }

  #nameByMessage(config: Config): string | undefined {
    if (!this.#byMessage || this.#byMessage.config !== config)
      this.#byMessage = { config, name: nameByMessage(config, this.#step.messages, this.#call) };
    return this.#byMessage.name;
  }

  /** When that message has no id, or other code made the call, it is named by all that was said, and the visit. */
  async #nameByHistory(config: Config): Promise<string | undefined> {
    const { messages } = this.#step;
    const asking = askingIndex(messages);
    const isAsked = (messages[asking] as AIMessage | undefined)?.tool_calls?.some(
      ({ id }) => id === this.#call.id,
    );
    // What a resume may have added does not count.
    const last = isAsked ? asking : messages.findLastIndex(({ type }) => type === "ai" || type === "tool");
    if (!checkpointerOf(config) || asking === -1) return undefined;
    return hashOf([placeOf(config), await visitOf(config), messages.slice(0, last + 1).map(contentOf)]);
  }
}

/**
 * Replaying an old checkpoint forks it, and a fork's tasks get new ids. The model's message is the same in
 * every fork, so a call that came from one is named by that message and its place in the graph.
 */
function nameByMessage(config: Config, messages: readonly BaseMessage[], call: ToolCall): string | undefined {
  if (!checkpointerOf(config)) return undefined;
  const index = askingIndex(messages);
  const message = messages[index] as AIMessage | undefined;
  const asked = message?.tool_calls?.filter(({ id }) => id === call.id);
  if (!message?.id || !asked?.length) return undefined;
  return hashOf([placeOf(config), message.id, index, asked.map(({ name, args }) => [name, args])]);
}

function placeOf(config: Config): unknown[] {
  return [callerIn(config)?.call.task, nodesOf(String(namespaceOf(config))), pathOf(config)];
}
