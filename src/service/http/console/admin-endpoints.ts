// What only administrators can change, and auditors may read too.
import { z } from "zod";
import type { Log } from "../../../audit/journal.js";
import type { SqlTask } from "../../../store/sql.js";
import { listGrants, revokeGrant } from "../../approvals/grants.js";
import { createAgent, listAgents, rekeyAgent } from "../../team/agents.js";
import { createApiKey, listApiKeys, revokeApiKey } from "../../team/api-keys.js";
import {
  createPolicy,
  listDelegations,
  listPolicies,
  proposeDelegation,
  revokeDelegation,
} from "../../team/delegations.js";
import { removePerson, setRole } from "../../team/roster.js";
import { servicePolicySchema } from "../../team/service-policy.js";
import { jsonBody } from "../json-body.js";
import { auditQuery, searchLog } from "./audit-search.js";
import { verificationOf } from "./audit-status.js";
import { change, type Endpoint, guarded, listing } from "./endpoint.js";
import { idField as id, nameField as name, roleField as role } from "./member-endpoints.js";

const access = "administrator";

type Define = <Shape extends z.ZodRawShape>(
  path: string,
  summary: string,
  shape: Shape,
  apply: (fields: z.infer<z.ZodObject<Shape>>, by: string, log: Log) => SqlTask<unknown>,
) => Endpoint;

function changes(signed: boolean): Define {
  return (path, summary, shape, apply) =>
    change({ path, summary, access, signed, fields: z.strictObject(shape) }, (fields, member, log) =>
      apply(fields, member.name, log),
    );
}

const [bySession, byPasskey] = [changes(false), changes(true)];
const agentKey = { id, publicKey: z.string() };
const verifyBody = z.strictObject({ again: z.boolean() });

export const ADMIN_ENDPOINTS: Endpoint[] = [
  byPasskey("people/role", "Change a person's role", { name, role }, (to, by, log) =>
    setRole(to.name, to.role, by, log),
  ),
  byPasskey("people/remove", "Remove a person", { name }, (who, by, log) => removePerson(who.name, by, log)),

  listing({ path: "agents", summary: "The agents", access: "reader" }, listAgents),
  bySession("agents/create", "Add an agent by its public key", agentKey, (agent, by, log) =>
    createAgent(agent.id, agent.publicKey, by, log),
  ),
  byPasskey("agents/rekey", "Replace an agent's key, which ends its delegation", agentKey, (agent, by, log) =>
    rekeyAgent(agent.id, agent.publicKey, by, log),
  ),

  listing(
    { path: "api-keys", summary: "The API keys, without their secrets", access: "reader" },
    listApiKeys,
  ),
  byPasskey("api-keys/create", "Make an API key, shown this once", { name }, (key, by, log) =>
    createApiKey(key.name, by, log),
  ),
  bySession("api-keys/revoke", "Revoke an API key", { id }, (key, by, log) => revokeApiKey(key.id, by, log)),

  listing({ path: "policies", summary: "The policies", access: "reader" }, listPolicies),
  bySession(
    "policies/create",
    "Add a policy",
    { name, rules: servicePolicySchema },
    function* (policy, by, log) {
      return { id: yield* createPolicy(policy.name, policy.rules, by, log) };
    },
  ),

  listing(
    { path: "delegations", summary: "The delegations, newest first", access: "reader" },
    listDelegations,
  ),
  bySession(
    "delegations/propose",
    "Propose a delegation, which holds once administrators sign the request that is returned",
    { agentId: id, policyId: id, expiresAt: z.int(), quorum: z.int().min(1) },
    proposeDelegation,
  ),
  byPasskey("delegations/revoke", "Revoke a delegation at once", { id }, (delegation, by, log) =>
    revokeDelegation(delegation.id, by, log),
  ),

  listing({ path: "grants", summary: "The signed grants", access: "reader" }, listGrants),
  bySession("grants/revoke", "Revoke a grant at once", { id }, (grant, by, log) =>
    revokeGrant(grant.id, by, log),
  ),

  guarded(
    {
      path: "audit/search",
      summary: "One page of the audit log, newest first",
      access: "reader",
      body: auditQuery,
    },
    async ({ core }, _member, context) => searchLog(core.database, await jsonBody(context, auditQuery)),
  ),
  guarded(
    {
      path: "audit/verify",
      summary: "Whether the audit log verified when last checked",
      access: "reader",
      body: verifyBody,
    },
    async ({ core }, _member, context) => verificationOf(core, (await jsonBody(context, verifyBody)).again),
  ),
];
