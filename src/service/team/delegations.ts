// A delegation is proposed by anyone who administers the service, and takes effect only once passkeys sign it.
import { randomBytes } from "node:crypto";
import type { Log } from "../../audit/journal.js";
import { CallsealError } from "../../errors.js";
import { all, first, run, type SqlTask } from "../../store/sql.js";
import type { JsonObject } from "../../verify/canonical.js";
import { challengeOf, INTENT_VERSION, type Intent } from "../../verify/intent.js";
import type { PasskeyApproval } from "../../verify/passkey.js";
import { insertRequest, markRejected, markUsed } from "../approvals/request-rows.js";
import { findAgent, SERVICE_AGENT } from "./agents.js";
import { requireName } from "./names.js";
import { endProposals } from "./proposals.js";
import { isActiveAdministrator, listPeople } from "./roster.js";
import type { DelegationRow, PolicyRow } from "./rows.js";
import { endUnder, type ServicePolicy } from "./service-policy.js";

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
): SqlTask<{ id: string; request: string; superseded: string[] }> {
  const agent = yield* findAgent(agentId);
  const policy = yield* first<{ rules: string }>`select rules from policies where id = ${policyId}`;
  if (!agent || !policy)
    throw new CallsealError("not_found", `There is no such ${agent ? "policy" : "agent"}.`);
  if (!(expiresAt > Date.now() && expiresAt <= Date.now() + MAX_DAYS * 24 * 3_600_000)) {
    throw new CallsealError("invalid_request", `A delegation ends in the future, within ${MAX_DAYS} days.`);
  }
  const rules: ServicePolicy = JSON.parse(policy.rules);
  const end = endUnder(rules, expiresAt);
  if (end <= Date.now()) throw new CallsealError("conflict", `This policy expired at ${rules.expiresAt}.`);
  const signers = (yield* listPeople()).filter(isActiveAdministrator).length;
  if (quorum > signers) {
    throw new CallsealError(
      "conflict",
      `Signatures needed: ${quorum}. Administrators with a passkey: ${signers}.`,
    );
  }
  const superseded = yield* endProposals(agentId, "superseded", by, log);
  const [id, request] = [`del_${randomBytes(8).toString("hex")}`, randomBytes(16).toString("hex")];
  const until = new Date(expiresAt).toISOString();
  // Signed too, so that the changes which a signer is shown are part of what they sign.
  const replaced = agent.delegation && { replacesRules: agent.delegation.rules as JsonObject };
  const intent: Intent = {
    version: INTENT_VERSION,
    agent: SERVICE_AGENT,
    thread: "delegations",
    task: id,
    tool: "delegate",
    args: { agent: agentId, agentKey: agent.publicKey, rules: JSON.parse(policy.rules), until, ...replaced },
    policy: policyId,
    nonce: randomBytes(32).toString("base64url"),
    expiresAt: new Date(Math.min(end, Date.now() + SIGNING_TIME_MS)).toISOString(),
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
  return { id, request, superseded };
}

/** If the approved request was for a delegation, puts it in force in place of the agent's last one. */
export function* applyDelegationRequest(request: string, approvals: PasskeyApproval[], log: Log): SqlTask {
  const granted = yield* first<{ id: string; agent: string }>`update delegations
    set state = 'active', issued_at = ${Date.now()} where request = ${request} and state = 'proposed' returning id, agent`;
  if (!granted) return;
  const { id, agent } = granted;
  yield* run`update delegations set state = 'superseded' where agent = ${agent} and state = 'active' and id <> ${id}`;
  yield* run`update agents set delegation = ${id} where id = ${agent}`;
  yield* markUsed(request);
  const by = approvals.map(({ person }) => person).join(", ");
  // A store from an earlier version may hold several proposals for one agent.
  yield* endProposals(agent, "superseded", by, log);
  log({ kind: "administered", action: "delegation.grant", subject: id, by, details: { agent, request } });
}

export function* listPolicies(): SqlTask<PolicyRow[]> {
  const rows = yield* all<Omit<PolicyRow, "rules"> & { rules: string }>`
    select id, name, rules, created_at as "createdAt" from policies order by created_at desc, id`;
  return rows.map((row) => ({ ...row, rules: JSON.parse(row.rules) }));
}

type StoredDelegation = DelegationRow & {
  rules: string;
  agentKey: string;
  currentKey: string | null;
  requestStatus: string | null;
  signBy: number | null;
};

function standingOf(row: StoredDelegation, end: number): Pick<DelegationRow, "state" | "endedBecause"> {
  const { state } = row;
  if (state === "superseded") return { state, endedBecause: "A newer delegation took its place." };
  if (state === "cancelled" && row.agentKey !== row.currentKey)
    return { state, endedBecause: "The agent's key was replaced." };
  if (state === "proposed" && row.requestStatus === "rejected") return { state: "rejected" };
  if (state !== "proposed" && state !== "active") return { state };
  if (end <= Date.now())
    return { state: "expired", endedBecause: end < row.expiresAt ? "Its policy expired." : undefined };
  if (state === "proposed" && (row.signBy ?? 0) <= Date.now())
    return { state: "expired", endedBecause: "It was not signed in time." };
  return { state };
}

export function* listDelegations(): SqlTask<DelegationRow[]> {
  const rows =
    yield* all<StoredDelegation>`select d.id, d.agent, d.policy, p.name as "policyName", d.request, d.state,
      d.expires_at as "expiresAt", p.rules, d.agent_key as "agentKey", a.public_key as "currentKey",
      r.status as "requestStatus", r.expires_at as "signBy"
    from delegations d join policies p on p.id = d.policy left join agents a on a.id = d.agent
    left join requests r on r.id = d.request order by d.issued_at desc, d.id`;
  return rows.map((row) => {
    const { id, agent, policy, policyName, request } = row;
    const expiresAt = endUnder(JSON.parse(row.rules), row.expiresAt);
    return { id, agent, policy, policyName, request, expiresAt, ...standingOf(row, expiresAt) };
  });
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
