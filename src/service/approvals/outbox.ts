// The webhook's messages. Both of a request's rows are written with the request, and the second falls due once the
// request is no longer pending. So it commits with the decision, whichever process makes it, and an expiry counts too.
import { all, run, type SqlTask } from "../../store/sql.js";

const MAX_MESSAGES = 20_000;
/** A request lasts up to seven days, and its last message is tried for about one more. */
const MAX_AGE_MS = 9 * 86_400_000;
const BATCH = 16;

export interface Message {
  request: string;
  type: "approval.requested" | "approval.decided";
  /** Fixed at the first attempt, so that every attempt says the same. */
  body: string | null;
  attempts: number;
}

/** `outbox` names the webhook: the shared service's, or one seal's. */
export function* enqueue(outbox: string, request: string): SqlTask {
  const now = Date.now();
  for (const type of ["approval.requested", "approval.decided"]) {
    yield* run`insert into webhook_messages (request, type, outbox, attempts, due_at, created_at)
      values (${request}, ${type}, ${outbox}, 0, ${now}, ${now})`;
  }
}

/** A decision waits for its request's own message, so the two arrive in order. */
export function dueMessages(outbox: string): SqlTask<Message[]> {
  const now = Date.now();
  return all<Message>`select request, type, body, attempts from webhook_messages m join requests r on r.id = m.request
    where outbox = ${outbox} and due_at <= ${now} and (type = 'approval.requested' or (
      (r.status <> 'pending' or r.expires_at <= ${now})
      and not exists (select 1 from webhook_messages where request = m.request and type = 'approval.requested')))
    order by due_at limit ${BATCH}`;
}

/** Counts an attempt, and keeps other replicas from the message until `until`. */
export function* lease({ request, type, body }: Message, until: number): SqlTask {
  yield* run`update webhook_messages set due_at = ${until}, attempts = attempts + 1, body = ${body}
    where request = ${request} and type = ${type}`;
}

export function* retryAt({ request, type, attempts }: Message, time: number): SqlTask {
  yield* run`update webhook_messages set due_at = ${time}
    where request = ${request} and type = ${type} and attempts = ${attempts + 1}`;
}

export function* remove({ request, type }: Message): SqlTask {
  yield* run`delete from webhook_messages where request = ${request} and type = ${type}`;
}

/** Drops the oldest messages of an outbox that is too full, and counts them. */
export function* trim(outbox: string): SqlTask<number> {
  yield* run`delete from webhook_messages where created_at < ${Date.now() - MAX_AGE_MS}`;
  const dropped = yield* all`delete from webhook_messages where (request, type) in (
    select request, type from webhook_messages where outbox = ${outbox}
    order by created_at desc limit 1000 offset ${MAX_MESSAGES}) returning request`;
  return dropped.length;
}
