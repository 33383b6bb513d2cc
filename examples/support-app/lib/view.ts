import type { BaseMessage } from "@langchain/core/messages";
import { configFor, support } from "./agent";
import type { Customer } from "./session";
import { ordersOf } from "./storage";

export type View = Awaited<ReturnType<typeof viewOf>>;
/** One line of the chat's stream: all that the page shows, or the next words of a reply. */
export type Update = { view: View } | { words: string };

/** What the customer may see. Tool results and approval links stay on the server. */
export async function viewOf(user: Customer, messages: BaseMessage[], unfinished: boolean) {
  const { seal, storage } = await support();
  const thread = configFor(user).configurable.thread_id;
  const requests = unfinished ? await seal.pending({ user, thread }) : [];
  return {
    unfinished,
    messages: messages
      .filter(({ type, text }) => (type === "human" || type === "ai") && text)
      .map(({ id, type, text }) => ({ id, type, text })),
    requests: requests.map(({ id, needs, summary, args }) => ({
      id,
      needs,
      summary,
      amount: Number(args.amount),
    })),
    orders: await ordersOf(storage, user.id),
  };
}
