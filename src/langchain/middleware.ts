import { type AIMessage, type BaseMessage, coerceMessageLikeToMessage } from "@langchain/core/messages";
import type { ToolCall } from "@langchain/core/messages/tool";
import { getCurrentTaskInput, type LangGraphRunnableConfig } from "@langchain/langgraph";
import { type AgentMiddleware, createMiddleware } from "langchain";
import { currentCaller } from "../gate/run/caller.js";
import { inTaskOf } from "./ambient.js";
import { withinBudget } from "./budget/request.js";
import { askingIndex, Place } from "./call-id.js";
import { labelledCall } from "./labelled-call.js";
import { askUntilWhole, targetsAmong } from "./model/ask-again.js";
import { forModel } from "./model/for-model.js";
import { providerToolFilter } from "./model/provider-tools.js";
import { keepStreamedText } from "./model/stream-text.js";
import { secretsForModel } from "./secrets/model-secrets.js";
import { threadOf } from "./thread.js";
import { firstUntrustedSource } from "./trust/graph-history.js";
import { watchMemory, watchStores } from "./trust/memory.js";
import { labelStructuredAnswer } from "./trust/provenance.js";
import type { SealContext } from "./types.js";

/** An agent gives each call its own graph task, except with `version: "v1"` or after a jump to the tools. */
function positionInTask(config: LangGraphRunnableConfig, messages: BaseMessage[], call: ToolCall): number {
  if ("lg_tool_call" in Object(getCurrentTaskInput(config))) return 0;
  const calls = (messages[askingIndex(messages)] as AIMessage | undefined)?.tool_calls ?? [];
  return calls.includes(call) ? calls.indexOf(call) : calls.findIndex(({ id }) => id === call.id);
}

/** A failure here stops nothing: a tool call looks at the same things, and is denied while the store is down. */
async function noteWhatModelReads(
  { gate }: SealContext,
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
export function createGateMiddleware(guard: SealContext): AgentMiddleware {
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
