// Names a call in a way that every resume, replay and process agrees on.
import { randomUUID } from "node:crypto";
import type { AIMessage, BaseMessage } from "@langchain/core/messages";
import type { ToolCall } from "@langchain/core/messages/tool";
import type { LangGraphRunnableConfig } from "@langchain/langgraph";
import { sha256 } from "#crypto";
import { GraphHistory } from "./graph-history.js";

export interface Place {
  thread: string;
  task: string;
  scope: string;
  history: GraphHistory;
  /** The inputs that have reached the gate from here. Middleware can turn one call into several. */
  inputs: string[];
}

const inputsByTask = new WeakMap<object, Map<number, string[]>>();

function inputsOf(execution: object, position: number): string[] {
  const byPosition = inputsByTask.get(execution) ?? new Map<number, string[]>();
  const inputs = byPosition.get(position) ?? [];
  inputsByTask.set(execution, byPosition.set(position, inputs));
  return inputs;
}

/**
 * Replaying an old checkpoint forks it, and a fork's tasks get new ids. The model's message is the same in
 * every fork, so a call that came from one is named by that message and its place in the graph.
 */
function nameByMessage(
  config: LangGraphRunnableConfig | undefined,
  messages: readonly BaseMessage[],
  { id }: ToolCall,
): string | undefined {
  const message = messages.findLast(({ type }) => type === "ai") as AIMessage | undefined;
  const asked = message?.tool_calls?.filter((call) => call.id === id).map(({ name, args }) => [name, args]);
  if (!config?.configurable?.__pregel_checkpointer || !message?.id || !asked?.length) return undefined;
  const nodes = String(config.configurable.checkpoint_ns).replace(/:[^|]*/g, "");
  try {
    return sha256(
      JSON.stringify([nodes, config.metadata?.langgraph_path, message.id, messages.length, asked]),
    );
  } catch {
    // Arguments with no JSON form are refused further on.
    return undefined;
  }
}

export function threadOf(
  config: LangGraphRunnableConfig | undefined,
  messages: readonly BaseMessage[] | undefined,
): string | undefined {
  const id = config?.configurable?.thread_id ?? messages?.[0]?.id;
  return id === undefined || id === null ? undefined : String(id).toWellFormed();
}

/** `position` tells apart calls that share one graph task. Call ids cannot: they may be empty or repeated. */
export function placeOf(
  config: LangGraphRunnableConfig | undefined,
  messages: readonly BaseMessage[] | undefined,
  call: ToolCall,
  position: number,
): Place {
  const execution = config?.executionInfo;
  const task = execution?.taskId ?? randomUUID();
  const thread = threadOf(config, messages) ?? task;
  const scope = config?.configurable?.checkpoint_ns ?? task;
  return {
    thread,
    task: `${nameByMessage(config, messages ?? [], call) ?? task}/${position}`,
    scope,
    history: new GraphHistory(messages ?? [], call, thread, scope),
    inputs: execution ? inputsOf(execution, position) : [],
  };
}

/** The same id and input again is the same call, and gets its stored result. Anything else is another call. */
export function taskFor(place: Place, callId: string | undefined, inputHash: string): string {
  const input = `${inputHash} ${callId}`;
  const known = place.inputs.indexOf(input);
  return `${place.task}/${known === -1 ? place.inputs.push(input) - 1 : known}`;
}
