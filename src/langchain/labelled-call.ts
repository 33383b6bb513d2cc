import { isParentCommand } from "@langchain/langgraph";
import { guardCall } from "./guard.js";
import { watchMemory } from "./memory.js";
import { labelReply, listsAsTrusted } from "./provenance.js";
import { requireThreadId } from "./thread.js";
import type { Reply } from "./types.js";

/** `guardCall`, with memories read so far counted first, and the reply labelled with who wrote it. */
export async function labelledCall(...[guard, call, proceed]: Parameters<typeof guardCall>): Promise<Reply> {
  requireThreadId(call.config);
  const { history, thread } = call.place;
  // With no label, a reply from such a tool would pass as one that middleware rewrote.
  const needsLabel = listsAsTrusted(guard.policy, call.toolCall.name);
  const label = <Given extends Reply>(reply: Given): Given =>
    labelReply(
      reply,
      history.replyIsTrusted || (needsLabel ? false : undefined),
      call.toolCall.id,
      history.messages,
    );
  history.memoryIsUnchecked = !(await watchMemory(guard.gate, call.config, thread));
  try {
    return label(await guardCall(guard, call, proceed));
  } catch (error) {
    if (isParentCommand(error)) error.command = label(error.command);
    throw error;
  }
}
