import type { AIMessage, BaseMessage } from "@langchain/core/messages";
import type { ToolCall } from "@langchain/core/messages/tool";
import { getConfig, getCurrentTaskInput, type LangGraphRunnableConfig } from "@langchain/langgraph";
import { type AgentMiddleware, createMiddleware } from "langchain";
import { type Guard, guardCall } from "./guard.js";
import { answerEveryCall } from "./history.js";
import { placeOf } from "./place.js";
import { providerToolFilter } from "./provider-tools.js";

/** An agent gives each call its own graph task, except with `version: "v1"` or after a jump to the tools. */
function positionInTask(config: LangGraphRunnableConfig, messages: BaseMessage[], call: ToolCall): number {
  if ("lg_tool_call" in Object(getCurrentTaskInput(config))) return 0;
  const calls = (messages.findLast(({ type }) => type === "ai") as AIMessage | undefined)?.tool_calls ?? [];
  return calls.includes(call) ? calls.indexOf(call) : calls.findIndex(({ id }) => id === call.id);
}

/** Uses only the two wrapping hooks. Every other hook is a graph node, with a checkpoint and a step to its name. */
export function createGateMiddleware(guard: Guard): AgentMiddleware {
  const mayBeOffered = providerToolFilter(guard.policy);
  return createMiddleware({
    name: "callseal",
    wrapModelCall: (request, handler) =>
      handler({
        ...request,
        messages: answerEveryCall(request.messages),
        tools: request.tools.filter(mayBeOffered),
      }),
    wrapToolCall: (request, handler) => {
      const { toolCall, state } = request;
      const config = getConfig();
      const place = placeOf(
        config,
        state.messages,
        toolCall,
        positionInTask(config, state.messages, toolCall),
      );
      const tool = request.tool as { name: string } | undefined;
      return guardCall(guard, { toolCall, tool, place, config }, async (guarded) =>
        handler({ ...request, tool: guarded }),
      );
    },
  });
}
