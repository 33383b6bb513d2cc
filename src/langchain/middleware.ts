import { type AIMessage, type BaseMessage, coerceMessageLikeToMessage } from "@langchain/core/messages";
import type { ToolCall } from "@langchain/core/messages/tool";
import { getCurrentTaskInput, type LangGraphRunnableConfig } from "@langchain/langgraph";
import { type AgentMiddleware, createMiddleware } from "langchain";
import { currentCaller } from "../gate/caller.js";
import { inTaskOf } from "./ambient.js";
import { askUntilWhole, targetsAmong } from "./ask-again.js";
import { withinBudget } from "./budget.js";
import { forModel } from "./for-model.js";
import { firstUntrustedSource } from "./graph-history.js";
import { labelledCall } from "./labelled-call.js";
import { watchMemory, watchStores } from "./memory.js";
import { secretsForModel } from "./model-secrets.js";
import { askingIndex, Place } from "./place.js";
import { labelStructuredAnswer } from "./provenance.js";
import { providerToolFilter } from "./provider-tools.js";
import { keepStreamedText } from "./stream-text.js";
import { threadOf } from "./thread.js";
import type { Guard } from "./types.js";

/** An agent gives each call its own graph task, except with `version: "v1"` or after a jump to the tools. */
function positionInTask(config: LangGraphRunnableConfig, messages: BaseMessage[], call: ToolCall): number {
  if ("lg_tool_call" in Object(getCurrentTaskInput(config))) return 0;
  const calls = (messages[askingIndex(messages)] as AIMessage | undefined)?.tool_calls ?? [];
  return calls.includes(call) ? calls.indexOf(call) : calls.findIndex(({ id }) => id === call.id);
}

/** A failure here stops nothing: a tool call looks at the same things, and is denied while the store is down. */
async function noteWhatModelReads(
  { gate }: Guard,
  config: LangGraphRunnableConfig,
  thread: string | undefined,
  messages: BaseMessage[],
): Promise<void> {
  if (thread === undefined) return;
  const caller = currentCaller();
  const source = caller?.source ?? firstUntrustedSource(messages, thread);
  if (source) caller?.carry();
  if (source) await gate.markHistory(thread, source).catch(() => {});
  await watchMemory(gate, config, thread);
}

/** Uses only the two wrapping hooks. Every other hook is a graph node, with a checkpoint and a step to its name. */
export function createGateMiddleware(guard: Guard): AgentMiddleware {
  const mayBeOffered = providerToolFilter(guard.policy);
  const withHandles = secretsForModel(guard.vault);
  watchStores();
  keepStreamedText();
  return createMiddleware({
    name: "callseal",
    wrapModelCall: (request, send) =>
      inTaskOf(request.runtime as LangGraphRunnableConfig, async (config) => {
        const handler = withinBudget<typeof request>(guard.gate.meter, send);
        const { state, tools } = request;
        // Middleware may add messages in any form that a model takes.
        const messages =
          request.messages === state.messages
            ? state.messages
            : request.messages.map(coerceMessageLikeToMessage);
        await noteWhatModelReads(guard, config, threadOf(config, state.messages), messages);
        const response = await askUntilWhole(targetsAmong(guard.policy, tools), (corrections) => {
          const masked = withHandles({ ...request, messages: [...messages, ...corrections] });
          return handler({
            ...masked,
            messages: forModel(masked.messages),
            tools: tools.filter(mayBeOffered),
          });
        });
        return labelStructuredAnswer(response);
      }),
    wrapToolCall: (request, handler) =>
      inTaskOf(request.runtime as LangGraphRunnableConfig, (config) => {
        const { toolCall, state } = request;
        const place = new Place(
          config,
          state.messages,
          toolCall,
          positionInTask(config, state.messages, toolCall),
        );
        const tool = request.tool as { name: string } | undefined;
        return labelledCall(guard, { toolCall, tool, place, config }, async (guarded) =>
          handler({ ...request, tool: guarded }),
        );
      }),
  });
}
