import type { Authority, RecordedRequest } from "../../service/authority.js";
import type { ApprovalRequest, Call } from "../call.js";
import type { Trail } from "../record/audit-draft.js";
import type { AwaitPerson } from "./approval.js";

export async function describeRequest(
  authority: Authority,
  { id, intent, why }: AwaitPerson["request"],
): Promise<ApprovalRequest> {
  const { tool, args, expiresAt, thread } = intent;
  return { id, tool, args, url: await authority.linkTo(id), expiresAt, thread, why };
}

/** Pauses the graph or, when it cannot pause, waits in place until the request is settled. */
export async function awaitPerson(
  authority: Authority,
  call: Call,
  { request, isNew }: AwaitPerson,
  trail: Trail,
  announce: (request: ApprovalRequest) => Promise<void>,
): Promise<void> {
  const described = await describeRequest(authority, request);
  if (isNew) {
    authority.record(trail.end("paused"));
    await announce(described);
  }
  call.pause?.suspend(described);
  try {
    await authority.settled(request.id, call.signal);
  } catch (error) {
    // Nothing can resume this call, so nobody should be asked to sign it any more.
    if (call.signal?.aborted) await authority.reject(request.id, "abort");
    throw error;
  }
}

/** What woke a call that is then refused must not answer the next interrupt in its task, now or on a replay. */
export async function spendWakeUps(
  authority: Authority,
  { pause }: Call,
  request: RecordedRequest,
): Promise<void> {
  const taken = pause?.takeAnswers(request.answers);
  if (taken && request.answers === undefined) await authority.noteAnswers(request.id, taken.count);
}
