import { type AIMessage, type BaseMessage, ToolMessage } from "@langchain/core/messages";
import type { ToolCall } from "@langchain/core/messages/tool";
import { Command, getConfig, isCommand, type LangGraphRunnableConfig, Send } from "@langchain/langgraph";
import { isInstance } from "../builds.js";
import { CallsealError } from "../errors.js";
import { replyCharger } from "./budget/history.js";
import { Place } from "./call-id.js";
import { labelledCall } from "./labelled-call.js";
import { targetsAmong } from "./model/ask-again.js";
import { settleCalls } from "./model/repair.js";
import { keepStreamedText } from "./model/stream-text.js";
import { fanOut } from "./tool/fan-out.js";
import { ruleFor } from "./tool/rule-for.js";
import { watchStores } from "./trust/memory.js";
import type { Reply, SealContext } from "./types.js";

type NodeInput = BaseMessage[] | { messages?: BaseMessage[]; lg_tool_call?: ToolCall };

/** A node for `StateGraph.addNode`. It reads `messages`, and writes the replies and `Command`s of the tools. */
// biome-ignore lint/suspicious/noExplicitAny: the update has to fit whatever state the user's graph declares.
export type ToolNodeFunction = (state: NodeInput, config?: LangGraphRunnableConfig) => Promise<any>;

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
    reply.goto.every((target) => isInstance(target, Send, "@langchain/langgraph"))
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
  const writes = handOffs.flatMap((command) => (command.update ? command._updateAsTuples() : []));
  return [
    ...updates,
    new Command({ graph: Command.PARENT, goto, update: writes.length > 0 ? writes : undefined }),
  ];
}

export function createToolNode(
  guard: SealContext,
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
  // An attached policy that contradicts the seal's fails now, rather than at its tool's first call.
  for (const tool of tools) ruleFor(guard.policy, tool);
  const byName = new Map(tools.toReversed().map((tool) => [tool.name, tool]));
  const targetOf = targetsAmong(guard.policy, tools);
  const chargeReplies = replyCharger(guard.gate.meter);
  watchStores();
  keepStreamedText();

  return async (input, nodeConfig = getConfig()) => {
    const { lg_tool_call: sent, ...rest } = Array.isArray(input)
      ? { messages: input, lg_tool_call: undefined }
      : input;
    const state = sent ? rest : input;
    const asking = rest.messages?.findLast(({ type }) => type === "ai") as AIMessage | undefined;
    if (asking) settleCalls(asking, targetOf);
    await chargeReplies(nodeConfig, rest.messages ?? []);
    const calls = sent ? [sent] : unansweredCalls(rest.messages ?? []);

    const replies = await fanOut(calls, nodeConfig, (toolCall, position, config) => {
      const place = new Place(nodeConfig, rest.messages ?? [], toolCall, position);
      return labelledCall(
        guard,
        { toolCall, tool: byName.get(toolCall.name), place, config },
        async (guarded) => {
          const toolCallId = toolCall.id ?? "";
          const runtime = { ...config, config, state, toolCallId, store: config?.store ?? null };
          const output = await guarded.invoke({ ...toolCall, type: "tool_call" }, runtime);
          if (ToolMessage.isInstance(output) || isCommand(output)) return output;
          return new ToolMessage({
            status: "success",
            name: guarded.name,
            content: output,
            tool_call_id: toolCallId,
          });
        },
      );
    });
    return toUpdate(replies, Array.isArray(input));
  };
}
