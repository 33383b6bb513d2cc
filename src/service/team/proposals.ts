// Ending a proposed delegation ends its request too, so that nobody signs what can no longer take effect.
import type { Log } from "../../audit/journal.js";
import { all, run, type SqlTask } from "../../store/sql.js";
import { markRejected, requestById } from "../approvals/request-rows.js";

const REASONS = {
  superseded: "A newer delegation was proposed for this agent.",
  cancelled: "The agent's key was replaced.",
};

/** Ends an agent's proposals that still await signatures, and gives their ids. */
export function* endProposals(
  agent: string,
  state: keyof typeof REASONS,
  by: string,
  log: Log,
): SqlTask<string[]> {
  const proposals = yield* all<{ id: string; request: string }>`select id, request from delegations
    where agent = ${agent} and state = 'proposed' order by issued_at, id`;
  const [ended, reason] = [[] as string[], REASONS[state]];
  for (const { id, request } of proposals) {
    const { intent } = (yield* requestById(request)) ?? {};
    if (!intent || !(yield* markRejected(request, reason))) continue;
    yield* run`update delegations set state = ${state} where id = ${id}`;
    log({ kind: "rejected", agent: intent.agent, thread: intent.thread, request, by, reason });
    ended.push(id);
  }
  return ended;
}
