import { all, first, run, type SqlTask } from "../../store/sql.js";
import type { Grant } from "../../verify/grant.js";
import type { PasskeyApproval } from "../../verify/passkey.js";
import { threadKey } from "../ledger/marks.js";
import type { Asking, RecordedRequest } from "../shapes.js";
import type { Origin, RequestStatus, Terms } from "./views.js";

export interface StoredRequest extends RecordedRequest {
  callKey: string;
  challenge: string;
  terms: Terms;
  origins?: Origin[];
  approvals: PasskeyApproval[];
  /** When present, `approvals` are signatures on this. */
  grant?: Grant;
}

interface Row {
  id: string;
  call_key: string;
  intent: string;
  challenge: string;
  input_hash: string;
  why: string;
  /** "used" is an approval that a claim has spent. It no longer expires and cannot be rejected. */
  status: "pending" | "approved" | "rejected" | "used";
  terms: string;
  origins: string | null;
  approvals: string;
  expires_at: number;
  grant_document: string | null;
  answers: number | null;
  summary: string | null;
  withdrawn: number | null;
}

function statusOf(row: Pick<Row, "status" | "expires_at">): RequestStatus {
  if (row.status === "used") return "approved";
  return row.status !== "rejected" && Date.now() >= row.expires_at ? "expired" : row.status;
}

function fromRow(row: Row): StoredRequest {
  const approvals: PasskeyApproval[] = JSON.parse(row.approvals);
  return {
    id: row.id,
    callKey: row.call_key,
    status: statusOf(row),
    intent: JSON.parse(row.intent),
    challenge: row.challenge,
    inputHash: row.input_hash,
    why: JSON.parse(row.why),
    summary: row.summary ? JSON.parse(row.summary) : undefined,
    withdrawn: row.withdrawn ? true : undefined,
    terms: JSON.parse(row.terms),
    origins: row.origins ? JSON.parse(row.origins) : undefined,
    approvals,
    answers: row.answers ?? undefined,
    // A proposal goes with its last signature, which is withdrawn when its signer is removed.
    grant: row.grant_document && approvals.length > 0 ? JSON.parse(row.grant_document) : undefined,
  };
}

export function* requestById(id: string): SqlTask<StoredRequest | undefined> {
  const row = yield* first<Row>`select * from requests where id = ${id}`;
  return row && fromRow(row);
}

export function* requestForCall(callKey: string): SqlTask<StoredRequest | undefined> {
  const row = yield* first<Row>`select * from requests where call_key = ${callKey}`;
  return row && fromRow(row);
}

export function* requestStatus(id: string): SqlTask<RequestStatus | undefined> {
  const row = yield* first<Row>`select status, expires_at from requests where id = ${id}`;
  return row && statusOf(row);
}

export function* pendingRequests(agent?: string): SqlTask<StoredRequest[]> {
  const rows = yield* all<Row>`
    select * from requests where status = 'pending' and expires_at > ${Date.now()}
      and agent = coalesce(${agent ?? null}, agent) order by expires_at, id`;
  return rows.map(fromRow);
}

export function* insertRequest(request: Omit<StoredRequest, "status" | "approvals">): SqlTask {
  const { id, callKey, intent, challenge, inputHash, why, terms, origins } = request;
  yield* run`insert into requests (id, call_key, agent, intent, challenge, input_hash, why, terms, status, approvals, expires_at, origins)
    values (${id}, ${callKey}, ${intent.agent}, ${JSON.stringify(intent)}, ${challenge}, ${inputHash},
      ${JSON.stringify(why)}, ${JSON.stringify(terms)}, 'pending', '[]', ${Date.parse(intent.expiresAt)},
      ${origins ? JSON.stringify(origins) : null})`;
}

/** What only an agent's request has. */
export function* describeAsked({ id, intent, summary, pausedAt }: Asking): SqlTask {
  yield* run`update requests set summary = ${summary ? JSON.stringify(summary) : null},
    thread_key = ${threadKey(intent.agent, intent.thread)}, paused_at = ${pausedAt ?? null} where id = ${id}`;
}

export function* saveApprovals(id: string, approvals: PasskeyApproval[], complete: boolean): SqlTask {
  yield* run`update requests set status = ${complete ? "approved" : "pending"}, approvals = ${JSON.stringify(approvals)} where id = ${id}`;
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

export function* markUsed(id: string): SqlTask {
  yield* run`update requests set status = 'used' where id = ${id}`;
}

/** False when the request was already used, rejected or expired. */
export function* markRejected(id: string): SqlTask<boolean> {
  const row = yield* first`update requests set status = 'rejected'
    where id = ${id} and status in ('pending', 'approved') and expires_at > ${Date.now()} returning id`;
  return row !== undefined;
}
