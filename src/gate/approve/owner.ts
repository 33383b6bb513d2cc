// A call belongs to the user under whom the gate first saw it. Under anyone else it is not judged, run or answered.
import { sha256 } from "#crypto";
import type { CallStatus } from "../../protocol/authority.js";
import type { Call } from "../call.js";
import { Refusal } from "../refusal.js";
import { describeRequest } from "./waiting.js";

const MAX_CAUSE_LENGTH = 500;

const placeOf = ({ scope }: Call): string => `user ${scope}`;

/** An unsigned call has no line in the ledger. So when its tool pauses, its user is noted beside the checkpoints. */
export async function noteOwner(call: Call): Promise<void> {
  if (call.user) await call.checkpoints?.ledgersAt(placeOf(call), sha256(call.user.id));
}

/** A call that was made with no user is nobody's, and carries on under any. */
async function isAnothers(call: Call, { claim, request }: CallStatus): Promise<boolean> {
  const { user, pause, checkpoints } = call;
  if (claim || request) {
    const owner = claim ? claim.user : request?.intent.user;
    return owner !== undefined && owner !== user?.id;
  }
  if (!user || !pause?.isResumed || !checkpoints) return false;
  return (await checkpoints.ledgersAt(placeOf(call))).some((noted) => noted !== sha256(user.id));
}

/** Under another user or none, a call that is paused stays so, and any other is refused. */
export async function requireOwner(call: Call, status: CallStatus): Promise<void> {
  const { noUser, authority, draft, pause } = call;
  if (!noUser && !(await isAnothers(call, status))) return;
  const { claim, request } = status;
  const reason = noUser ? "no_user" : "other_user";
  const cause = noUser?.cause && call.secrets.redactor.text(noUser.cause);
  const causes = cause ? [cause.slice(0, MAX_CAUSE_LENGTH).toWellFormed()] : undefined;
  draft.note({ verdict: "deny", reason, causes, kept: undefined });

  const awaited = request && !claim ? await describeRequest(authority, request) : undefined;
  const interrupt = await pause?.leaveUnanswered(awaited);
  if (interrupt) {
    await authority.record(draft.end("paused"));
    throw interrupt;
  }
  const why = noUser ? "nobody is signed in" : "it belongs to another user";
  if (!claim) throw new Refusal(reason, `This call did not run, because ${why}.`);
  pause?.takeAnswers(claim.answers);
  throw new Refusal(reason, `This call was already made. It was not run again or answered, because ${why}.`);
}
