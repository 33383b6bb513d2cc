// Names a call in a way that every resume, replay and process agrees on.
import { randomUUID } from "node:crypto";
import type { BaseMessage } from "@langchain/core/messages";
import type { LangGraphRunnableConfig } from "@langchain/langgraph";

export interface Place {
  thread: string;
  task: string;
  scope: string;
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

/** `position` tells apart calls that share one graph task. Call ids cannot: they may be empty or repeated. */
export function placeOf(
  config: LangGraphRunnableConfig | undefined,
  messages: readonly BaseMessage[] | undefined,
  position: number,
): Place {
  const execution = config?.executionInfo;
  const task = execution?.taskId ?? randomUUID();
  return {
    thread: String(config?.configurable?.thread_id ?? messages?.[0]?.id ?? task).toWellFormed(),
    task: `${task}/${position}`,
    scope: config?.configurable?.checkpoint_ns ?? task,
    inputs: execution ? inputsOf(execution, position) : [],
  };
}

/** The same id and input again is the same call, and gets its stored result. Anything else is another call. */
export function taskFor(place: Place, callId: string | undefined, inputHash: string): string {
  const input = `${inputHash} ${callId}`;
  const known = place.inputs.indexOf(input);
  return `${place.task}/${known === -1 ? place.inputs.push(input) - 1 : known}`;
}
