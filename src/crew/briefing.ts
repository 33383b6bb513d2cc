// What an agent is told, and who the gate takes to have written each part.
import { type BaseMessage, HumanMessage } from "@langchain/core/messages";
import type { Seal } from "../seal.js";
import type { CrewState } from "./state.js";

export const INSTRUCTION_ID = "crew-instruction";

/**
 * The conversation, the results of `tasks`, then `instruction`, which must hold no model's words.
 * Each result is wrapped as data, marks the thread and vouches for no destination.
 */
export function briefing(
  seal: Seal,
  { messages, results }: CrewState,
  tasks: readonly string[],
  instruction: string,
): BaseMessage[] {
  const handOffs = tasks.map((task) =>
    seal.untrusted(results[task] ?? "", { source: `the result of the task "${task}"` }),
  );
  // Named outside the results, so that none can pass for another.
  const key =
    tasks.length > 0 ? `Above are the results of these tasks, in order: ${tasks.join(", ")}.\n\n` : "";
  return [...messages, ...handOffs, new HumanMessage({ id: INSTRUCTION_ID, content: key + instruction })];
}
