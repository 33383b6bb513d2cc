// A history grows by a turn at each step, so whatever is made of it is made once for each turn.
import type { AIMessage, BaseMessage } from "@langchain/core/messages";

/** `message.text`, which LangChain works out through three translators even for a string. */
export const textOf = (message: BaseMessage): string =>
  typeof message.content === "string" ? message.content : message.text;

/** A message as it stood when it was converted. Middleware may replace its content or its calls in place. */
interface Converted {
  message: BaseMessage;
  content: unknown;
  calls: unknown;
  /** Where its turn starts, among the messages and among the items. */
  turn: number;
  item: number;
}

interface Memo<Item> {
  converted: Converted[];
  items: Item[];
}

function countUnchanged(converted: readonly Converted[], messages: readonly BaseMessage[]): number {
  const most = Math.min(converted.length, messages.length);
  for (let at = 0; at < most; at++) {
    const was = converted[at] as Converted;
    const now = messages[at] as AIMessage;
    if (was.message !== now || was.content !== now.content || was.calls !== now.tool_calls) return at;
  }
  return most;
}

/**
 * Gives a function that converts a whole history, but calls `convert` only for the turns from the first change on.
 * A turn is a message and the tool replies that follow it.
 */
export function byTurn<Item>(
  convert: (turn: BaseMessage[]) => Item[],
): (messages: readonly BaseMessage[]) => Item[] {
  // Kept under the model's latest message, so each conversation has one, which goes when its messages do.
  const memos = new WeakMap<BaseMessage, Memo<Item>>();

  function memoFor(messages: readonly BaseMessage[]): Memo<Item> {
    const latest = messages.findLast(({ type }) => type === "ai");
    const holder = latest && messages.findLast((message) => memos.has(message));
    const memo = (holder && memos.get(holder)) ?? { converted: [], items: [] };
    if (holder === latest) return memo;
    if (holder) memos.delete(holder);
    memos.set(latest as BaseMessage, memo);
    return memo;
  }

  return (messages) => {
    const { converted, items } = memoFor(messages);
    const unchanged = countUnchanged(converted, messages);
    // From the turn of the first changed message. A new reply belongs to the turn before it.
    const from = converted[unchanged > 0 && messages[unchanged]?.type === "tool" ? unchanged - 1 : unchanged];
    if (from) [converted.length, items.length] = [from.turn, from.item];
    while (converted.length < messages.length) {
      const [turn, item] = [converted.length, items.length];
      let end = turn + 1;
      while (messages[end]?.type === "tool") end++;
      const given = messages.slice(turn, end);
      for (const made of convert(given)) items.push(made);
      for (const message of given as AIMessage[])
        converted.push({ message, content: message.content, calls: message.tool_calls, turn, item });
    }
    return items.slice();
  };
}
