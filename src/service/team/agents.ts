import type { Log } from "../../audit/journal.js";
import { CallsealError } from "../../errors.js";
import { all, first, run, type SqlTask } from "../../store/sql.js";
import { endProposals } from "./proposals.js";
import type { AgentRow } from "./rows.js";
import { endUnder, type ServicePolicy } from "./service-policy.js";

/** The agent that the service's own requests name. Registration refuses it. */
export const SERVICE_AGENT = "callseal service";

export interface Delegation {
  id: string;
  policyId: string;
  rules: ServicePolicy;
  issuedAt: number;
  expiresAt: number;
}

export interface RegisteredAgent {
  id: string;
  publicKey: string;
  registeredAt: number;
  /** People last delegated to another key under this id, so what was done under it is not this key's. */
  isSuccessor: boolean;
  /** Present only while one is in force. */
  delegation?: Delegation;
}

/** With `apiKeyHash`, nobody is found unless that API key is valid. Asking both at once saves a round trip. */
export function* findAgent(
  id: string,
  apiKeyHash: string | null = null,
): SqlTask<RegisteredAgent | undefined> {
  type Row = Pick<RegisteredAgent, "publicKey" | "registeredAt"> &
    Omit<Delegation, "id" | "rules"> & {
      delegationId: string | null;
      delegatedKey: string | null;
      rules: string;
    };
  const row = yield* first<Row>`select a.public_key as "publicKey", a.registered_at as "registeredAt",
      d.id as "delegationId", d.policy as "policyId", d.issued_at as "issuedAt", d.expires_at as "expiresAt", p.rules,
      (select agent_key from delegations where id = a.delegation) as "delegatedKey"
    from agents a
    left join delegations d on d.id = a.delegation and d.state = 'active' and d.expires_at > ${Date.now()}
    left join policies p on p.id = d.policy
    where a.id = ${id} and (cast(${apiKeyHash} as text) is null
      or exists (select 1 from api_keys where key_hash = ${apiKeyHash} and revoked_at is null))`;
  if (!row) return undefined;
  const { publicKey, registeredAt, delegationId, policyId, issuedAt, expiresAt } = row;
  const delegation = delegationId
    ? { id: delegationId, policyId, rules: JSON.parse(row.rules), issuedAt, expiresAt }
    : undefined;
  const isSuccessor = (row.delegatedKey ?? publicKey) !== publicKey;
  return { id, publicKey, registeredAt, isSuccessor, delegation };
}

/** Adds an agent or replaces its key. People delegated to the old key, so a new one voids what they signed. */
export function* registerAgent(
  id: string,
  publicKey: string,
  by: string,
  log: Log,
): SqlTask<{ registeredAt: number; delegationInvalidated: boolean }> {
  if (!/^[\w.@:-]{1,128}$/.test(id)) {
    throw new CallsealError("invalid_request", "An agent's id is 1 to 128 letters, digits and . _ @ : -");
  }
  if (!/^[\w-]{43}$/.test(publicKey)) {
    throw new CallsealError("invalid_request", "An agent's public key is 32 bytes of Ed25519, in base64url.");
  }
  const before = yield* findAgent(id);
  if (before?.publicKey === publicKey)
    return { registeredAt: before.registeredAt, delegationInvalidated: false };
  const registeredAt = Date.now();
  yield* run`insert into agents (id, public_key, registered_at) values (${id}, ${publicKey}, ${registeredAt})
    on conflict (id) do update set public_key = excluded.public_key, registered_at = excluded.registered_at`;
  yield* endProposals(id, "cancelled", by, log);
  yield* run`update delegations set state = 'cancelled' where agent = ${id} and state = 'active'`;
  log({ kind: "administered", action: "agent.register", subject: id, by, details: { publicKey } });
  return { registeredAt, delegationInvalidated: before?.delegation !== undefined };
}

export function* listAgents(): SqlTask<AgentRow[]> {
  const rows = yield* all<AgentRow & { rules: string }>`select a.id, a.public_key as "publicKey",
      a.registered_at as "registeredAt", d.expires_at as "delegatedUntil", p.rules
    from agents a left join delegations d on d.id = a.delegation and d.state = 'active'
    left join policies p on p.id = d.policy order by a.id`;
  return rows.map(({ rules, ...agent }) => {
    const end = agent.delegatedUntil === null ? 0 : endUnder(JSON.parse(rules), agent.delegatedUntil);
    return { ...agent, delegatedUntil: end > Date.now() ? end : null };
  });
}

/** Like `registerAgent`, but a mistyped id cannot replace the key of an agent that is at work. */
export function* createAgent(id: string, publicKey: string, by: string, log: Log): SqlTask {
  if (yield* findAgent(id)) throw new CallsealError("conflict", "An agent with this id exists already.");
  yield* registerAgent(id, publicKey, by, log);
}

/** Like `registerAgent`, but a mistyped id cannot pass for success while the old key stays valid. */
export function* rekeyAgent(id: string, publicKey: string, by: string, log: Log): SqlTask {
  if (!(yield* findAgent(id))) throw new CallsealError("not_found", "There is no such agent.");
  yield* registerAgent(id, publicKey, by, log);
}
