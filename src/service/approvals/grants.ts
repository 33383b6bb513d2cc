// Signed grants: what is left of each, and who revoked it. A grant has the id of the request that it answered.
import type { Log } from "../../audit/journal.js";
import { CallsealError } from "../../errors.js";
import { all, first, run, type SqlTask } from "../../store/sql.js";
import { covers, type Grant, hasQuorum, type Signers } from "../../verify/grant.js";
import type { Intent } from "../../verify/intent.js";
import type { PasskeyApproval } from "../../verify/passkey.js";
import { callKey } from "../ledger/ledger.js";
import type { CallName } from "../shapes.js";
import { withStandingGroups } from "../team/groups.js";
import { activePasskeys } from "../team/passkeys.js";
import { markRejected } from "./request-rows.js";
import type { GrantView } from "./views.js";

const MAX_LISTED = 500;

interface Row {
  id: string;
  document: string;
  approvals: string;
  used: number;
  expires_at: number;
  revoked_at: number | null;
}

/** One call's share of a grant. */
export interface GrantUse {
  id: string;
  use: number;
  document: Grant;
  approvals: PasskeyApproval[];
}

/** What the calls under one grant have in common. */
export function grantScope(agent: string, { thread, tool }: Omit<CallName, "task">): string {
  return callKey(agent, { thread, task: "", tool });
}

function useOf(row: Row, use: number): GrantUse {
  return { id: row.id, use, document: JSON.parse(row.document), approvals: JSON.parse(row.approvals) };
}

function* statusOf(row: Row, { document, approvals }: GrantUse): SqlTask<GrantView["status"]> {
  if (row.revoked_at !== null) return "revoked";
  if (row.used >= document.calls) return "spent";
  if (Date.now() >= row.expires_at) return "expired";
  return hasQuorum(yield* stillStanding(approvals), document) ? "active" : "void";
}

function* viewOf(row: Row): SqlTask<GrantView> {
  const last = useOf(row, row.used);
  const { id, use: used, document, approvals } = last;
  const signedBy = approvals.map(({ person }) => person);
  return { id, status: yield* statusOf(row, last), document, used, signedBy };
}

/** The 500 grants that end last, so those in force come before those that have expired. */
export function* listGrants(): SqlTask<GrantView[]> {
  const views: GrantView[] = [];
  for (const row of yield* all<Row>`select * from grants order by expires_at desc, id limit ${MAX_LISTED}`)
    views.push(yield* viewOf(row));
  return views;
}

export function* findGrant(id: string): SqlTask<GrantView | undefined> {
  const row = yield* first<Row>`select * from grants where id = ${id}`;
  return row && (yield* viewOf(row));
}

/** No call is claimed under the grant once this commits, not even the one that it was signed for. */
export function* revokeGrant(id: string, by: string, log: Log): SqlTask {
  const grant = yield* findGrant(id);
  if (!grant) throw new CallsealError("not_found", "There is no such grant.");
  if (grant.status === "revoked") return;
  yield* run`update grants set revoked_at = ${Date.now()} where id = ${id}`;
  yield* markRejected(id);
  const { agent, thread } = grant.document;
  log({ kind: "administered", action: "grant.revoke", subject: id, by, agent, thread });
}

/** The first use is set aside for the call that the signers saw. */
export function* insertGrant(id: string, grant: Grant, approvals: PasskeyApproval[], log: Log): SqlTask {
  yield* run`insert into grants (id, scope, document, approvals, calls, used, expires_at)
    values (${id}, ${grantScope(grant.agent, grant)}, ${JSON.stringify(grant)}, ${JSON.stringify(approvals)},
      ${grant.calls}, 1, ${Date.parse(grant.expiresAt)})`;
  const by = approvals.map(({ person }) => person).join(", ");
  const { agent, thread } = grant;
  log({ kind: "administered", action: "grant.sign", subject: id, by, details: grant, agent, thread });
}

/** The approvals whose passkeys have not been removed since, each with the groups that its signer has not left. */
export function* stillStanding(approvals: PasskeyApproval[]): SqlTask<PasskeyApproval[]> {
  const signing = (yield* activePasskeys()).filter(({ role }) => role !== "auditor");
  const active = new Set(signing.map(({ id }) => id));
  const standing: PasskeyApproval[] = [];
  for (const approval of approvals)
    if (active.has(approval.assertion.id)) standing.push(yield* withStandingGroups(approval));
  return standing;
}

/** The next use of a grant that covers the call. A grant ends with the removal of a passkey that signed it. */
export function* nextUse(
  intent: Intent,
  signers: Signers & { grant?: Pick<Grant, "ownResults"> },
  at: number,
): SqlTask<GrantUse | undefined> {
  const rows = yield* all<Row>`select * from grants where scope = ${grantScope(intent.agent, intent)}
    and expires_at > ${at} and revoked_at is null and used < calls order by expires_at, id`;
  for (const row of rows) {
    const next = useOf(row, row.used + 1);
    if (signers.grant?.ownResults && !next.document.ownResults) continue;
    if (covers(next.document, intent, at) && hasQuorum(yield* stillStanding(next.approvals), signers))
      return next;
  }
  return undefined;
}

/** Call it in the transaction that claims the call. */
export function* saveUse({ id, use }: GrantUse): SqlTask {
  yield* run`update grants set used = ${use} where id = ${id} and used < ${use}`;
}

export function* useByCall(key: string): SqlTask<GrantUse | undefined> {
  const row = yield* first<Row & { grant_use: number }>`select grants.*, grant_use
    from claims join grants on grants.id = claims.grant_id where call_key = ${key}`;
  return row && useOf(row, row.grant_use);
}
