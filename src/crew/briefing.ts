// What an agent is told, and who the gate takes to have written each part.
import { AIMessage, type BaseMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import { nodeOf } from "./plan.js";
import type { CrewState } from "./state.js";

export const INSTRUCTION_ID = "crew-instruction";

/** As a tool's output, a result is wrapped as data, marks the thread and vouches for no destination. */
function asToolOutput({ results, messages }: CrewState, tasks: readonly string[]): BaseMessage[] {
  if (tasks.length === 0) return [];
  const calls = tasks.map((task, at) => ({
    id: `result_${messages.length}_${at}`,
    name: nodeOf(task),
    task,
  }));
  return [
    new AIMessage({ content: "", tool_calls: calls.map(({ id, name }) => ({ id, name, args: {} })) }),
    ...calls.map(
      ({ id, name, task }) => new ToolMessage({ tool_call_id: id, name, content: results[task] ?? "" }),
    ),
  ];
}

/** The conversation, the results of `tasks`, then `instruction`, which must hold no model's words. */
export function briefing(state: CrewState, tasks: readonly string[], instruction: string): BaseMessage[] {
  const last = new HumanMessage({ id: INSTRUCTION_ID, content: instruction });
  return [...state.messages, ...asToolOutput(state, tasks), last];
}
