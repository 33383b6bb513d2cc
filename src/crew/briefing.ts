// What an agent is told, and who the gate takes to have written each part.
import { AIMessage, type BaseMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import type { LangGraphRunnableConfig } from "@langchain/langgraph";
import { threadOf } from "../langchain/thread.js";
import { GraphHistory } from "../langchain/trust/graph-history.js";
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

/**
 * The gate doubts a subgraph's human messages once the thread is marked. An outermost crew knows that no model
 * wrote these. It says so each time a node starts, so that a resume in another process knows too.
 */
function vouchFor(messages: BaseMessage[], config: LangGraphRunnableConfig): void {
  const scope = String(config.configurable?.checkpoint_ns);
  const thread = threadOf(config, messages);
  if (scope.includes("|") || thread === undefined) return;
  new GraphHistory(messages, { name: "", args: {} }, thread, `${scope}|agent`).noteUnmarked();
}

/** The conversation, the results of `tasks`, then `instruction`, which must hold no model's words. */
export function briefing(
  state: CrewState,
  tasks: readonly string[],
  instruction: string,
  config: LangGraphRunnableConfig,
): BaseMessage[] {
  const last = new HumanMessage({ id: INSTRUCTION_ID, content: instruction });
  const messages = [...state.messages, ...asToolOutput(state, tasks), last];
  vouchFor(messages, config);
  return messages;
}
