import { type AIMessage, type BaseMessage, coerceMessageLikeToMessage } from "@langchain/core/messages";
import type { ToolCall } from "@langchain/core/messages/tool";
import { getCurrentTaskInput, type LangGraphRunnableConfig } from "@langchain/langgraph";
import { type AgentMiddleware, createMiddleware } from "langchain";
import { askingIndex } from "./call-id.js";
import { checkpointsOf, withdrawLeftBehind } from "./checkpoints.js";
import { sentCallIn } from "./internals.js";
import { askUntilWhole, messageIn } from "./model/ask-again.js";
import { forModel } from "./model/for-model.js";
import { listenToCopyOf } from "./model/model-runs.js";
import { letsProviderRead, providerToolFilter } from "./model/provider-tools.js";
import { targetsAmong } from "./model/repair.js";
import { keepStreamedText } from "./model/stream-text.js";
import { askModel, guardingRequests } from "./model/task-requests.js";
import type { SealContext } from "./seal-context.js";
import { secretsForModel } from "./secrets/model-secrets.js";
import { checkLangChain } from "./self-check.js";
import { runnableTools } from "./start-up.js";
import { enterModelStep, enterStep, inTaskOf } from "./step.js";
import { guardCall } from "./tool/guard.js";
import { watchSubagents } from "./tool/running.js";
import { watchMemory, watchStores } from "./trust/memory.js";
import { labelStructuredAnswer, transcriptOf } from "./trust/provenance.js";
import { labelProviderReply, runOfferedProviderTool, watchProviderTools } from "./trust/provider-reads.js";

/** An agent gives each call its own graph task, except with `version: "v1"` or after a jump to the tools. */
function positionInTask(config: LangGraphRunnableConfig, messages: BaseMessage[], call: ToolCall): number {
  if (sentCallIn(getCurrentTaskInput(config))) return 0;
  const calls = (messages[askingIndex(messages)] as AIMessage | undefined)?.tool_calls ?? [];
  return calls.includes(call) ? calls.indexOf(call) : calls.findIndex(({ id }) => id === call.id);
}

/** Uses only the two wrapping hooks. Every other hook is a graph node, with a checkpoint and a step to its name. */
export function createGateMiddleware(seal: SealContext): AgentMiddleware {
  const { gate, policy, vault } = seal;
  const mayBeOffered = providerToolFilter(policy);
  const runnable = runnableTools(seal);
  const withHandles = secretsForModel(vault);
  watchStores();
  watchSubagents();
  watchProviderTools();
  keepStreamedText();
  return createMiddleware({
    name: "callseal",
    ...guardingRequests(seal),
    wrapModelCall: (request, send) =>
      inTaskOf(request.runtime as LangGraphRunnableConfig, async (config) => {
        await checkLangChain();
        await listenToCopyOf(request.model);
        const { state, tools } = request;
        const step = enterModelStep(config, state.messages);
        const able = runnable(tools, step.caller?.call.user !== undefined);
        // A provider rejects a request that demands a tool which it does not offer.
        const isForced =
          request.toolChoice !== undefined && (typeof request.toolChoice !== "string" || able.length === 0);
        const offered = (isForced ? tools : able).filter(mayBeOffered);
        // Middleware may add messages in any form that a model takes.
        const messages =
          request.messages === state.messages
            ? state.messages
            : request.messages.map(coerceMessageLikeToMessage);
        if (step.thread !== undefined) {
          await gate.noteRead(step.thread, transcriptOf(step, messages), step.caller?.taint);
          await watchMemory(gate, config, step.thread);
          await withdrawLeftBehind(gate, config);
        }
        if (gate.meter.budget.thread) await gate.requireOwnBudget(checkpointsOf(step));
        const handler = (asked: typeof request) => askModel(seal, step, asked.model, () => send(asked));
        const response = await askUntilWhole(targetsAmong(policy, tools), (corrections) => {
          const masked = withHandles({ ...request, messages: [...messages, ...corrections] });
          return handler({
            ...masked,
            messages: forModel(masked.messages),
            tools: offered,
          });
        });
        const reply = messageIn(response);
        // A model that is not built on LangChain's base class reports no request.
        if (reply && (runOfferedProviderTool(config) || letsProviderRead({ tools: offered }))) {
          labelProviderReply(reply);
          if (step.thread !== undefined)
            await gate.noteRead(step.thread, transcriptOf(step, [reply]), step.caller?.taint);
        }
        return labelStructuredAnswer(response);
      }),
    wrapToolCall: (request, handler) =>
      inTaskOf(request.runtime as LangGraphRunnableConfig, async (config) => {
        await checkLangChain();
        const { toolCall, state } = request;
        const step = enterStep(config, state.messages, false);
        const position = positionInTask(config, state.messages, toolCall);
        const tool = request.tool as { name: string } | undefined;
        return guardCall(seal, { step, toolCall, tool, position, config }, (guarded) =>
          handler({ ...request, tool: guarded }),
        );
      }),
  });
}
