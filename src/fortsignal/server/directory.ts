// Agents and delegations, as the wire protocol lists them.
import { all, first, type SqlTask } from "../../store/sql.js";

export function iso(time: number): string {
  return new Date(time).toISOString();
}

export function* listAgents(): SqlTask<object[]> {
  type Row = {
    id: string;
    registered_at: number;
    delegation: string | null;
    policy: string;
    issued_at: number;
    expires_at: number;
  };
  const rows =
    yield* all<Row>`select a.id, a.registered_at, d.id as delegation, d.policy, d.issued_at, d.expires_at
    from agents a left join delegations d
    on d.id = a.delegation and d.state = 'active' and d.expires_at > ${Date.now()} order by a.id`;
  return rows.map((row) => ({
    agentId: row.id,
    registeredAt: iso(row.registered_at),
    delegation: row.delegation
      ? {
          delegationId: row.delegation,
          policyId: row.policy,
          issuedAt: iso(row.issued_at),
          expiresAt: iso(row.expires_at),
        }
      : undefined,
  }));
}

interface DelegationRow {
  id: string;
  state: string;
  expires_at: number;
  /** Of the request for its signatures. */
  answer: string | null;
  sign_by: number | null;
}

function statusOf({ state, expires_at, answer, sign_by }: DelegationRow): string {
  if (state === "active") return Date.now() < expires_at ? "ACTIVE" : "EXPIRED";
  if (state !== "proposed" || answer === "rejected") return "CANCELLED";
  return Date.now() < (sign_by ?? 0) ? "PENDING_APPROVAL" : "EXPIRED";
}

/** `id` is a delegation's or an agent's. For an agent, the one in force comes first, and then the newest. */
export function* delegationStatus(id: string): SqlTask<object | undefined> {
  const row =
    yield* first<DelegationRow>`select d.id, d.state, d.expires_at, r.status as answer, r.expires_at as sign_by
    from delegations d left join requests r on r.id = d.request where d.id = ${id} or d.agent = ${id}
    order by (d.id = ${id}) desc, (d.state = 'active' and d.expires_at > ${Date.now()}) desc, d.issued_at desc limit 1`;
  return row && { status: statusOf(row), delegationId: row.id, expiresAt: iso(row.expires_at) };
}
