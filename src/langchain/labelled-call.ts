import { isParentCommand } from "@langchain/langgraph";
import { requireThreadId } from "./thread.js";
import { guardCall } from "./tool/guard.js";
import { watchMemory } from "./trust/memory.js";
import { labelReply } from "./trust/provenance.js";
import type { Reply } from "./types.js";

/** `guardCall`, with memories read so far counted first, and the reply labelled with who wrote it. */
export async function labelledCall(...[guard, call, proceed]: Parameters<typeof guardCall>): Promise<Reply> {
  requireThreadId(call.config);
  const { history, thread } = call.place;
  const label = <Given extends Reply>(reply: Given): Given =>
    labelReply(reply, history.replyIsTrusted, call.toolCall.id, history.messages);
  history.memoryIsUnchecked = !(await watchMemory(guard.gate, call.config, thread));
  try {
    return label(await guardCall(guard, call, proceed));
  } catch (error) {
    if (isParentCommand(error)) error.command = label(error.command);
    throw error;
  }
}
