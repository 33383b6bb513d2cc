import type { AIMessage, BaseMessage } from "@langchain/core/messages";
import type { ToolCall } from "@langchain/core/messages/tool";
import { getConfig, getCurrentTaskInput, type LangGraphRunnableConfig } from "@langchain/langgraph";
import { type AgentMiddleware, createMiddleware } from "langchain";
import { currentCaller } from "../gate/caller.js";
import { askUntilWhole, targetsAmong } from "./ask-again.js";
import { withinBudget } from "./budget.js";
import { forModel } from "./for-model.js";
import { firstUntrustedSource } from "./graph-history.js";
import type { Guard } from "./guard.js";
import { labelledCall } from "./labelled-call.js";
import { watchMemory, watchStores } from "./memory.js";
import { secretsForModel } from "./model-secrets.js";
import { placeOf, threadOf } from "./place.js";
import { providerToolFilter } from "./provider-tools.js";
import { keepStreamedText } from "./stream-text.js";

/** An agent gives each call its own graph task, except with `version: "v1"` or after a jump to the tools. */
function positionInTask(config: LangGraphRunnableConfig, messages: BaseMessage[], call: ToolCall): number {
  if ("lg_tool_call" in Object(getCurrentTaskInput(config))) return 0;
  const calls = (messages.findLast(({ type }) => type === "ai") as AIMessage | undefined)?.tool_calls ?? [];
  return calls.includes(call) ? calls.indexOf(call) : calls.findIndex(({ id }) => id === call.id);
}

/** A failure here stops nothing: a tool call looks at the same things, and is denied while the store is down. */
async function noteWhatModelReads(
  { gate }: Guard,
  thread: string | undefined,
  messages: BaseMessage[],
): Promise<void> {
  if (thread === undefined) return;
  const caller = currentCaller();
  const source = caller?.source ?? firstUntrustedSource(messages);
  if (source) caller?.carry();
  if (source) await gate.markHistory(thread, source).catch(() => {});
  await watchMemory(gate, getConfig(), thread);
}

/** Uses only the two wrapping hooks. Every other hook is a graph node, with a checkpoint and a step to its name. */
export function createGateMiddleware(guard: Guard): AgentMiddleware {
  const mayBeOffered = providerToolFilter(guard.policy);
  const withHandles = secretsForModel(guard.vault);
  watchStores();
  keepStreamedText();
  return createMiddleware({
    name: "callseal",
    wrapModelCall: async (request, send) => {
      const handler = withinBudget<typeof request>(guard.gate.meter, send);
      await noteWhatModelReads(guard, threadOf(getConfig(), request.state.messages), request.messages);
      return askUntilWhole(targetsAmong(guard.policy, request.tools), (corrections) => {
        const masked = withHandles({ ...request, messages: [...request.messages, ...corrections] });
        return handler({
          ...masked,
          messages: forModel(masked.messages),
          tools: request.tools.filter(mayBeOffered),
        });
      });
    },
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
      return labelledCall(guard, { toolCall, tool, place, config }, async (guarded) =>
        handler({ ...request, tool: guarded }),
      );
    },
  });
}
