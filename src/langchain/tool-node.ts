import { type AIMessage, type BaseMessage, ToolMessage } from "@langchain/core/messages";
import type { ToolCall } from "@langchain/core/messages/tool";
import { Command, getConfig, isCommand, type LangGraphRunnableConfig, Send } from "@langchain/langgraph";
import type { ToolNode } from "@langchain/langgraph/prebuilt";
import { isInstance } from "../builds.js";
import { CallsealError } from "../errors.js";
import { PROVIDER_TOOL } from "../gate/decide/origins.js";
import { extended } from "../platform/extended.js";
import { replyCharger } from "./budget/history.js";
import { sentCallIn, withoutSentCall, writesOf } from "./internals.js";
import { listenToCopyOf } from "./model/model-runs.js";
import { settleCalls, targetsAmong } from "./model/repair.js";
import { keepStreamedText } from "./model/stream-text.js";
import { fanOut } from "./parallel/fan-out.js";
import type { SealContext } from "./seal-context.js";
import { checkLangChain } from "./self-check.js";
import { checkTools } from "./start-up.js";
import { enterStep } from "./step.js";
import { guardCall, type Reply } from "./tool/guard.js";
import { watchSubagents } from "./tool/running.js";
import { watchStores } from "./trust/memory.js";
import { threadOfferedProviderTool, watchProviderTools } from "./trust/provider-reads.js";

type NodeInput = BaseMessage[] | { messages?: BaseMessage[] };

/** A node for `StateGraph.addNode`. It reads `messages`, and writes the replies and `Command`s of the tools. */
// biome-ignore lint/suspicious/noExplicitAny: the update has to fit whatever state the user's graph declares.
export type ToolNodeFunction = (state: NodeInput, config?: LangGraphRunnableConfig) => Promise<any>;

/** `createReactAgent` asks for a `ToolNode`, of which it uses only `tools`. The rest of that class is not there. */
export type SealedToolNode = ToolNodeFunction & ToolNode;

/** The calls of the model's last message, with a gap for each that has its reply. */
function unansweredCalls(messages: BaseMessage[]): (ToolCall | undefined)[] {
  const last = messages.findLastIndex(({ type }) => type === "ai");
  if (last === -1) throw new TypeError("The tool node needs `messages` with a message from the model.");
  const answered = new Set(messages.slice(last + 1).map((message) => (message as ToolMessage).tool_call_id));
  return ((messages[last] as AIMessage).tool_calls ?? []).map((call) =>
    call.id && answered.has(call.id) ? undefined : call,
  );
}

function sendsToParent(reply: Reply): reply is Command & { goto: Send[] } {
  if (!isCommand(reply) || reply.graph !== Command.PARENT) return false;
  return (
    Array.isArray(reply.goto) &&
    reply.goto.length > 0 &&
    reply.goto.every((target) => isInstance(target, Send))
  );
}

function toUpdate(replies: Reply[], asList: boolean): unknown {
  const update = (messages: Reply[]): unknown => (asList ? messages : { messages });
  if (!replies.some(isCommand)) return update(replies);
  const updates = replies
    .filter((reply) => !sendsToParent(reply))
    .map((reply) => (isCommand(reply) ? reply : update([reply])));
  // A node can leave its graph only once, so parallel hand-offs travel together.
  const handOffs = replies.filter(sendsToParent);
  if (handOffs.length === 0) return updates;
  const goto = handOffs.flatMap((command) => command.goto);
  const writes = handOffs.flatMap(writesOf);
  return [
    ...updates,
    new Command({ graph: Command.PARENT, goto, update: writes.length > 0 ? writes : undefined }),
  ];
}

export function createToolNode(
  seal: SealContext,
  tools: readonly { name: string }[],
  ...more: unknown[]
): ToolNodeFunction {
  if (!Array.isArray(tools) || !tools.every((tool) => typeof tool?.name === "string")) {
    throw new CallsealError("invalid_option", "toolNode takes a list of tools.");
  }
  if (more.some((option) => option !== undefined)) {
    throw new CallsealError(
      "invalid_option",
      "toolNode takes no options. A tool's error always becomes a reply, and the policy sets its retries.",
    );
  }
  checkTools(seal, tools, { isToolNode: true });
  const byName = new Map(tools.toReversed().map((tool) => [tool.name, tool]));
  const targetOf = targetsAmong(seal.policy, tools);
  const chargeReplies = replyCharger(seal.gate.meter);
  watchStores();
  watchSubagents();
  watchProviderTools({ forToolNode: true });
  keepStreamedText(tools);
  const listening = Promise.all(tools.map(listenToCopyOf));
  // A failure is thrown by the node.
  listening.catch(() => {});

  return async (input, nodeConfig = getConfig()) => {
    await checkLangChain();
    await listening;
    const messages = (Array.isArray(input) ? input : input.messages) ?? [];
    const sent = sentCallIn(input);
    const state = sent ? withoutSentCall(input) : input;
    const asking = messages.findLastIndex(({ type }) => type === "ai");
    // The gate does not see a hand-built graph's model, so there a run begins with its first tool call.
    const step = enterStep(nodeConfig, messages, messages[asking - 1]?.type !== "tool");
    if (asking !== -1) settleCalls(messages[asking] as AIMessage, targetOf);
    await chargeReplies(step);
    const unseenSource = (await threadOfferedProviderTool(nodeConfig)) ? PROVIDER_TOOL : undefined;

    const replies = await fanOut(
      sent ? [sent] : unansweredCalls(messages),
      nodeConfig,
      (toolCall, position, config, tasks) =>
        guardCall(
          seal,
          { step, toolCall, tool: byName.get(toolCall.name), position, config, tasks, unseenSource },
          async (guarded) => {
            const toolCallId = toolCall.id ?? "";
            const runtime = extended(config ?? {}, {
              config,
              state,
              toolCallId,
              store: config?.store ?? null,
            });
            const output = await guarded.invoke({ ...toolCall, type: "tool_call" }, runtime);
            if (ToolMessage.isInstance(output) || isCommand(output)) return output;
            return new ToolMessage({
              status: "success",
              name: guarded.name,
              content: output,
              tool_call_id: toolCallId,
            });
          },
        ),
    );
    return toUpdate(replies, Array.isArray(input));
  };
}
