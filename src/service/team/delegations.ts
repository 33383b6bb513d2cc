// A delegation is proposed by anyone who administers the service, and takes effect only once passkeys sign it.
import { randomBytes } from "node:crypto";
import type { Log } from "../../audit/journal.js";
import { CallsealError } from "../../errors.js";
import { all, first, run, type SqlTask } from "../../store/sql.js";
import { challengeOf, INTENT_VERSION, type Intent } from "../../verify/intent.js";
import type { PasskeyApproval } from "../../verify/passkey.js";
import { insertRequest, markRejected, markUsed } from "../approvals/request-rows.js";
import { findAgent, SERVICE_AGENT } from "./agents.js";
import { requireName } from "./names.js";
import { isActiveAdministrator, listPeople } from "./roster.js";
import type { DelegationRow, PolicyRow } from "./rows.js";
import type { ServicePolicy } from "./service-policy.js";

const SIGNING_TIME_MS = 24 * 3_600_000;
const MAX_DAYS = 3650;

export interface Proposal {
  agentId: string;
  policyId: string;
  expiresAt: number;
  /** How many administrators must sign. */
  quorum: number;
}

/** A policy is never edited, so a delegation always means what its signers saw. */
export function* createPolicy(name: string, rules: ServicePolicy, by: string, log: Log): SqlTask<string> {
  requireName(name, "A policy");
  const id = `pol_${randomBytes(8).toString("hex")}`;
  yield* run`insert into policies (id, name, rules, created_at)
    values (${id}, ${name}, ${JSON.stringify(rules)}, ${Date.now()})`;
  log({ kind: "administered", action: "policy.create", subject: id, by, details: { name, rules } });
  return id;
}

export function* proposeDelegation(
  { agentId, policyId, expiresAt, quorum }: Proposal,
  by: string,
  log: Log,
): SqlTask<{ id: string; request: string }> {
  const agent = yield* findAgent(agentId);
  const policy = yield* first<{ rules: string }>`select rules from policies where id = ${policyId}`;
  if (!agent || !policy)
    throw new CallsealError("not_found", `There is no such ${agent ? "policy" : "agent"}.`);
  if (!(expiresAt > Date.now() && expiresAt <= Date.now() + MAX_DAYS * 24 * 3_600_000)) {
    throw new CallsealError("invalid_request", `A delegation ends in the future, within ${MAX_DAYS} days.`);
  }
  const signers = (yield* listPeople()).filter(isActiveAdministrator).length;
  if (quorum > signers) {
    throw new CallsealError(
      "conflict",
      `Signatures needed: ${quorum}. Administrators with a passkey: ${signers}.`,
    );
  }
  const [id, request] = [`del_${randomBytes(8).toString("hex")}`, randomBytes(16).toString("hex")];
  const until = new Date(expiresAt).toISOString();
  const intent: Intent = {
    version: INTENT_VERSION,
    agent: SERVICE_AGENT,
    thread: "delegations",
    task: id,
    tool: "delegate",
    args: { agent: agentId, agentKey: agent.publicKey, rules: JSON.parse(policy.rules), until },
    policy: policyId,
    nonce: randomBytes(32).toString("base64url"),
    expiresAt: new Date(Math.min(expiresAt, Date.now() + SIGNING_TIME_MS)).toISOString(),
  };
  const why = `${by} proposes that this agent may sign its own calls within these rules.`;
  const terms = { quorum, administratorsOnly: true };
  yield* insertRequest({
    id: request,
    callKey: id,
    intent,
    challenge: challengeOf(intent),
    inputHash: "",
    why,
    terms,
  });
  yield* run`insert into delegations (id, agent, agent_key, policy, request, state, issued_at, expires_at)
    values (${id}, ${agentId}, ${agent.publicKey}, ${policyId}, ${request}, 'proposed', ${Date.now()}, ${expiresAt})`;
  log({ kind: "requested", agent: intent.agent, thread: intent.thread, request, intent, why });
  return { id, request };
}

/** If the approved request was for a delegation, puts it in force in place of the agent's last one. */
export function* applyDelegationRequest(request: string, approvals: PasskeyApproval[], log: Log): SqlTask {
  const granted = yield* first<{ id: string; agent: string }>`update delegations
    set state = 'active', issued_at = ${Date.now()} where request = ${request} and state = 'proposed' returning id, agent`;
  if (!granted) return;
  const { id, agent } = granted;
  yield* run`update delegations set state = 'cancelled' where agent = ${agent} and state = 'active' and id <> ${id}`;
  yield* run`update agents set delegation = ${id} where id = ${agent}`;
  yield* markUsed(request);
  const by = approvals.map(({ person }) => person).join(", ");
  log({ kind: "administered", action: "delegation.grant", subject: id, by, details: { agent, request } });
}

export function* listPolicies(): SqlTask<PolicyRow[]> {
  const rows = yield* all<Omit<PolicyRow, "rules"> & { rules: string }>`
    select id, name, rules, created_at as "createdAt" from policies order by created_at desc, id`;
  return rows.map((row) => ({ ...row, rules: JSON.parse(row.rules) }));
}

export function listDelegations(): SqlTask<DelegationRow[]> {
  const now = Date.now();
  return all<DelegationRow>`select d.id, d.agent, d.policy, p.name as "policyName", d.request, d.expires_at as "expiresAt",
      case when d.state = 'proposed' and r.status = 'rejected' then 'rejected'
        when d.state = 'proposed' and coalesce(r.expires_at, 0) <= ${now} then 'expired'
        when d.state = 'active' and d.expires_at <= ${now} then 'expired' else d.state end as state
    from delegations d join policies p on p.id = d.policy left join requests r on r.id = d.request
    order by d.issued_at desc, d.id`;
}

/** The caller has checked an administrator's passkey. Every call looks its delegation up, so this holds at once. */
export function* revokeDelegation(id: string, by: string, log: Log): SqlTask {
  const revoked = yield* first<{ agent: string; request: string }>`update delegations set state = 'revoked'
    where id = ${id} and state in ('proposed', 'active') returning agent, request`;
  if (!revoked) throw new CallsealError("not_found", "No delegation with this id is proposed or in force.");
  yield* markRejected(revoked.request);
  log({
    kind: "administered",
    action: "delegation.revoke",
    subject: id,
    by,
    details: { agent: revoked.agent },
  });
}
