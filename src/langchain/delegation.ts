import { Refusal } from "../gate/refusal.js";

/** deepagents' tools that start a subagent, which the parent's middleware does not reach. */
function startsSubagent(tool: { name: string; schema?: unknown }): boolean {
  if (tool.name === "start_async_task") return true;
  return tool.name === "task" && "subagent_type" in Object(Object(tool.schema).shape);
}

export function refuseUnguardedSubagents(tool: { name: string }): void {
  if (!startsSubagent(tool)) return;
  throw new Refusal(
    "unguardable_tool",
    "The subagent would run with no gate, so it was not started. The agent's author must use " +
      'createSecuredDeepAgent from "callseal/deepagents" in place of createDeepAgent.',
  );
}
