// How an application learns what is waiting, and what was decided.
import { CallsealError } from "../../errors.js";
import type { User } from "../../policy/index.js";
import type { Authority } from "../../protocol/authority.js";
import { type ApprovalDecision, decisionOf } from "../../service/approvals/decision.js";
import type { ApprovalRequest } from "../call.js";
import { describeRequest } from "./waiting.js";

export interface PendingFilter {
  thread?: string | number;
  /** The user, or their id. If the key is there and empty, it throws, so a signed-out visitor lists nothing. */
  user?: User | string;
}

export async function listPending(authority: Authority, filter: PendingFilter): Promise<ApprovalRequest[]> {
  const user = typeof filter.user === "string" ? filter.user : filter.user?.id;
  if ("user" in filter && (typeof user !== "string" || user === ""))
    throw new CallsealError(
      "invalid_option",
      'The "user" of pending must be a user or their id. Is anyone signed in?',
    );
  const thread = filter.thread?.toString().toWellFormed();
  const requests = (await authority.pending()).filter(
    ({ intent }) => intent.thread === (thread ?? intent.thread) && intent.user === (user ?? intent.user),
  );
  return Promise.all(requests.map((request) => describeRequest(authority, request)));
}

export async function awaitDecision(
  authority: () => Promise<Authority>,
  id: string,
  signal: AbortSignal | undefined,
): Promise<ApprovalDecision> {
  if (typeof id !== "string" || !/^[\da-f]{32}$/.test(id))
    throw new CallsealError("not_found", "There is no such request.");
  for (;;) {
    signal?.throwIfAborted();
    const opened = await authority();
    const decision = decisionOf(await opened.whileOpen(() => opened.lookUp({ id })));
    if (decision) return decision;
    await opened.settled(id, signal);
  }
}
