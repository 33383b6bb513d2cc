import { sha256 } from "#crypto";
import type { SharedArgs } from "../../audit/events.js";
import { CallsealError } from "../../errors.js";
import { all, first, notify, run, type SqlTask } from "../../store/sql.js";
import type { Grant } from "../../verify/grant.js";
import type { PasskeyApproval } from "../../verify/passkey.js";
import type { Confirmation } from "../../verify/receipt.js";
import { threadKey } from "../ledger/marks.js";
import type { Asking, Changes, RecordedRequest } from "../shapes.js";
import { jsonWithoutArgs, parseWithArgs } from "./shared-args.js";
import type { FileState, Origin, RequestStatus, Terms } from "./views.js";

/** An editor's yes to the intent with this challenge. */
export interface EditorsAnswer {
  challenge: string;
  approval?: PasskeyApproval;
  confirmation?: Confirmation;
}

export interface StoredRequest extends RecordedRequest {
  callKey: string;
  /** The checkpoint that the calls of its turn share. */
  pausedAt?: string;
  challenge: string;
  terms: Terms;
  origins?: Origin[];
  files?: FileState[];
  approvals: PasskeyApproval[];
  confirmation?: Confirmation;
  editorsAnswer?: EditorsAnswer;
  /** When present, `approvals` are signatures on this. */
  grant?: Grant;
}

interface Row {
  id: string;
  call_key: string;
  paused_at: string | null;
  intent: string;
  args: string | null;
  challenge: string;
  input_hash: string;
  why: string;
  /**
   * "used" is an approval that a claim has spent, and "replaced" an edited request that another has taken over from.
   * Neither expires or can be rejected.
   */
  status: "pending" | "approved" | "rejected" | "used" | "edited" | "replaced";
  terms: string;
  origins: string | null;
  files: string | null;
  approvals: string;
  expires_at: number;
  grant_document: string | null;
  answers: number | null;
  summary: string | null;
  withdrawn: number | null;
  confirmation: string | null;
  reason: string | null;
  edit: string | null;
  changes: string | null;
}

function statusOf(row: Pick<Row, "status" | "expires_at">): RequestStatus {
  if (row.status === "used") return "approved";
  if (row.status === "replaced") return "edited";
  return row.status !== "rejected" && Date.now() >= row.expires_at ? "expired" : row.status;
}

const fromJson = <Value>(text: string | null): Value | undefined => (text ? JSON.parse(text) : undefined);
const toJson = (value: unknown): string | null => (value === undefined ? null : JSON.stringify(value));

function fromRow(row: Row): StoredRequest {
  const terms: Terms = JSON.parse(row.terms);
  const edit = fromJson<{ changes: Changes; answer?: EditorsAnswer }>(row.edit);
  const approvals: PasskeyApproval[] = JSON.parse(row.approvals);
  return {
    id: row.id,
    callKey: row.call_key,
    pausedAt: row.paused_at ?? undefined,
    status: statusOf(row),
    intent: parseWithArgs(row.intent, row.args),
    challenge: row.challenge,
    inputHash: row.input_hash,
    why: JSON.parse(row.why),
    summary: row.summary ? JSON.parse(row.summary) : undefined,
    withdrawn: row.withdrawn ? true : undefined,
    terms,
    needs: terms.needs ?? "passkey",
    editable: terms.editable,
    confirmation: fromJson(row.confirmation),
    reason: fromJson(row.reason),
    changes: fromJson(row.changes),
    edit: edit?.changes,
    editorsAnswer: edit?.answer,
    files: fromJson(row.files),
    origins: row.origins ? JSON.parse(row.origins) : undefined,
    approvals,
    answers: row.answers ?? undefined,
    // A proposal goes with its last signature, which is withdrawn when its signer is removed.
    grant: row.grant_document && approvals.length > 0 ? JSON.parse(row.grant_document) : undefined,
  };
}

export function* requestById(id: string): SqlTask<StoredRequest | undefined> {
  const row = yield* first<Row>`select *, (select json from shared_args where id = args_id) as args
    from requests where id = ${id}`;
  return row && fromRow(row);
}

export function* existingRequest(id: string): SqlTask<StoredRequest> {
  const request = yield* requestById(id);
  if (!request) throw new CallsealError("not_found", "There is no such request.");
  return request;
}

/** Those that paused one thread at one checkpoint, for one user, soonest to expire first. With no checkpoint, a request is alone. */
export function* requestsOfTurn(request: StoredRequest): SqlTask<StoredRequest[]> {
  const rows = yield* all<Row>`select other.*, (select json from shared_args where id = other.args_id) as args
    from requests own
    join requests other on other.thread_key = own.thread_key and other.paused_at = own.paused_at
    where own.id = ${request.id} order by other.id`;
  const turn = rows.map(fromRow).filter(({ intent }) => intent.user === request.intent.user);
  turn.sort((a, b) => Date.parse(a.intent.expiresAt) - Date.parse(b.intent.expiresAt));
  return turn.length > 0 ? turn : [request];
}

export function* requestForCall(callKey: string): SqlTask<StoredRequest | undefined> {
  const row = yield* first<Row>`select *, (select json from shared_args where id = args_id) as args
    from requests where call_key = ${callKey}`;
  return row && fromRow(row);
}

export function* requestStatus(id: string): SqlTask<RequestStatus | undefined> {
  const row = yield* first<Row>`select status, expires_at from requests where id = ${id}`;
  return row && statusOf(row);
}

/** When a pending request expires. Undefined for any other. */
export function* pendingUntil(id: string): SqlTask<number | undefined> {
  const row = yield* first<Row>`select status, expires_at from requests where id = ${id}`;
  return row && statusOf(row) === "pending" ? row.expires_at : undefined;
}

/** Names a request in a notification. Its id opens its page, and any role in the database can listen. */
export const topicOf = (id: string): string => sha256(id);

export function answeredSince(time: number): SqlTask<Pick<Row, "id" | "status" | "expires_at">[]> {
  return all`select id, status, expires_at from requests where answered_at >= ${time}`;
}

export function* pendingRequests(agent?: string): SqlTask<StoredRequest[]> {
  const rows = yield* all<Row>`
    select *, (select json from shared_args where id = args_id) as args
    from requests where status = 'pending' and expires_at > ${Date.now()}
      and agent = coalesce(${agent ?? null}, agent) order by expires_at, id`;
  return rows.map(fromRow);
}

export function* insertRequest(
  request: Omit<StoredRequest, "status" | "approvals" | "needs">,
  shared?: SharedArgs,
): SqlTask {
  const { id, callKey, intent, challenge, inputHash, why, terms, origins, changes } = request;
  yield* run`insert into requests (id, call_key, agent, intent, challenge, input_hash, why, terms, status, approvals, expires_at, origins, changes, args_id)
    values (${id}, ${callKey}, ${intent.agent}, ${jsonWithoutArgs(intent, shared)}, ${challenge}, ${inputHash},
      ${JSON.stringify(why)}, ${JSON.stringify(terms)}, 'pending', '[]', ${Date.parse(intent.expiresAt)},
      ${toJson(origins)}, ${toJson(changes)}, ${shared?.id ?? null})`;
}

/** What only an agent's request has. */
export function* describeAsked({ id, intent, summary, files, pausedAt }: Asking): SqlTask {
  yield* run`update requests set summary = ${summary ? JSON.stringify(summary) : null}, files = ${toJson(files)},
    thread_key = ${threadKey(intent.agent, intent.thread)}, paused_at = ${pausedAt ?? null} where id = ${id}`;
}

export function* saveApprovals(id: string, approvals: PasskeyApproval[], complete: boolean): SqlTask {
  yield* run`update requests set status = ${complete ? "approved" : "pending"}, approvals = ${JSON.stringify(approvals)},
    answered_at = ${Date.now()} where id = ${id}`;
  yield* notify(topicOf(id));
}

export function* saveConfirmation(id: string, confirmation: Confirmation): SqlTask {
  yield* run`update requests set status = 'approved', confirmation = ${toJson(confirmation)},
    answered_at = ${Date.now()} where id = ${id}`;
  yield* notify(topicOf(id));
}

/** False when the request was already used, replaced, rejected or expired. */
export function* markEdited(
  id: string,
  changes: Changes,
  answer: EditorsAnswer | undefined,
): SqlTask<boolean> {
  const row = yield* first`update requests set status = 'edited', edit = ${toJson({ changes, answer })},
    answered_at = ${Date.now()}
    where id = ${id} and status in ('pending', 'approved', 'edited') and expires_at > ${Date.now()} returning id`;
  if (row) yield* notify(topicOf(id));
  return row !== undefined;
}

/** Frees the call's key for the next request. The call keeps that key, and so is still claimed only once. */
export function* markReplaced({ id, callKey }: StoredRequest): SqlTask {
  yield* run`update requests set status = 'replaced', call_key = ${`${callKey} ${id}`}, edit = null where id = ${id}`;
}

/** The request now ends with the grant, if that is sooner. */
export function* saveProposedGrant({ id, intent }: StoredRequest, grant: Grant | undefined): SqlTask {
  const expiresAt = Math.min(Date.parse(intent.expiresAt), Date.parse((grant ?? intent).expiresAt));
  yield* run`update requests set grant_document = ${grant ? JSON.stringify(grant) : null}, expires_at = ${expiresAt} where id = ${id}`;
}

/** The first count stands, since later resumes are for other interrupts. */
export function* saveAnswers(id: string, answers: number): SqlTask {
  yield* run`update requests set answers = ${answers} where id = ${id} and answers is null`;
}

export function* markWithdrawn(id: string): SqlTask {
  yield* run`update requests set status = 'rejected', withdrawn = 1, answered_at = ${Date.now()} where id = ${id}`;
  yield* notify(topicOf(id));
}

export function* markUsed(id: string): SqlTask {
  yield* run`update requests set status = 'used' where id = ${id}`;
}

/** False when the request was already used, rejected or expired. */
export function* markRejected(id: string, reason?: string): SqlTask<boolean> {
  const row =
    yield* first`update requests set status = 'rejected', reason = ${toJson(reason)}, answered_at = ${Date.now()}
    where id = ${id} and status in ('pending', 'approved', 'edited') and expires_at > ${Date.now()} returning id`;
  if (row) yield* notify(topicOf(id));
  return row !== undefined;
}
