// Challenge and verify for an agent's key, under its delegation.
import type { z } from "zod";
import { fromBase64url, verifyEd25519 } from "#crypto";
import type { Charge } from "../../policy/index.js";
import type { Site } from "../../service/http/site.js";
import { afterDelegatedCharges } from "../../service/ledger/delegated.js";
import { saveUsage } from "../../service/ledger/limits.js";
import { type Delegation, findAgent, type RegisteredAgent } from "../../service/team/agents.js";
import { type Breach, judgeAction } from "../../service/team/service-policy.js";
import type { SqlTask } from "../../store/sql.js";
import { isRecord } from "../../verify/arguments.js";
import type { JsonObject } from "../../verify/canonical.js";
import { MAX_RECIPIENT_LENGTH, type Params } from "./artifact.js";
import type { agentStartBody, agentVerifyBody } from "./bodies.js";
import { CHALLENGE_SECONDS, type IssuedChallenge, issueChallenge, takeChallenge } from "./challenges.js";
import { allow, type Decision, type Deny, type DenyReason, deny, paramsOf } from "./decisions.js";

/** A recipient that fills its field may have been cut. The whole text is then among the call's arguments. */
function wholeRecipients({ recipient, metadata }: Params): string[] {
  if (recipient.length < MAX_RECIPIENT_LENGTH) return [recipient];
  return Object.values(metadata?.args ?? {}).filter(
    (value): value is string => typeof value === "string" && value.startsWith(recipient),
  );
}

/** A client that sends no arguments has only the protocol's own fields for rules to read. */
function argumentsOf({ recipient, amount, metadata }: Params): JsonObject {
  if (isRecord(metadata?.args)) return metadata.args as JsonObject;
  return { ...metadata, recipient, ...(amount !== undefined && { amount }) };
}

/** The protocol's nearest reasons. */
function reasonFor({ code }: Breach): DenyReason {
  if (code === "limit_exceeded") return "quota_exceeded";
  return code === "condition_failed" ? "metadata_mismatch" : code;
}

function delegationFor(
  agent: RegisteredAgent,
  asked: Params & { delegationId?: string },
): (Delegation & { charges: readonly Charge[] }) | DenyReason {
  const { delegation } = agent;
  if (!delegation || delegation.id !== (asked.delegationId ?? delegation.id)) return "delegation_invalid";
  const { rules } = delegation;
  const recipients = wholeRecipients(asked);
  const { action, amount, source, metadata } = asked;
  const judged = judgeAction(rules, {
    action,
    amount,
    source,
    metadata,
    recipients,
    args: argumentsOf(asked),
  });
  if ("code" in judged) return reasonFor(judged);
  const anyRecipient = rules.allowedRecipients?.includes("*") ?? true;
  if (recipients.length === 0 && !anyRecipient) return "recipient_not_allowed";
  return rules.requireBiometric ? "biometric_required" : { ...delegation, ...judged };
}

export async function startForAgent(
  site: Site,
  body: z.infer<typeof agentStartBody>,
): Promise<Deny | (IssuedChallenge<"agent"> & { agentId: string; delegationId: string; expiresIn: number })> {
  const { database, journal } = site.core;
  const { agentId } = body;
  const agent = await database.read(findAgent(agentId));
  const delegation = agent ? delegationFor(agent, body) : "agent_not_found";
  if (typeof delegation === "string") return deny(delegation, body, (event) => journal.record(event));
  const { id: delegationId, policyId } = delegation;
  const issued = await issueChallenge(site, "agent", { agentId, delegationId, policyId, ...paramsOf(body) });
  return { ...issued, agentId, delegationId, expiresIn: CHALLENGE_SECONDS };
}

export function verifyForAgent(site: Site, body: z.infer<typeof agentVerifyBody>): Promise<Decision> {
  const { agentId, challenge, signature } = body;
  return site.core.journal.commit(function* (log): SqlTask<Decision> {
    const intent = yield* takeChallenge(challenge, "agent");
    if (typeof intent === "string") return deny(intent, { agentId }, log);
    if (intent.agentId !== agentId) return deny("invalid_challenge", { agentId }, log);
    const agent = yield* findAgent(agentId);
    if (!agent) return deny("agent_not_found", intent, log);
    if (!verifyEd25519(agent.publicKey, fromBase64url(challenge), signature)) {
      return deny("verification_failed", intent, log);
    }
    // Judged again under the write lock, so that a revocation since the start holds.
    const delegation = delegationFor(agent, intent);
    if (typeof delegation === "string") return deny(delegation, intent, log);
    const { expiresAt, rules, charges } = delegation;
    // The protocol has no threads, so all of an agent's actions count as one.
    const usage = yield* afterDelegatedCharges(agentId, "", charges);
    if ("status" in usage) return deny("quota_exceeded", intent, log);
    yield* saveUsage(usage);
    const until = Math.min(expiresAt, rules.expiresAt ? Date.parse(rules.expiresAt) : expiresAt);
    return yield* allow(site, { intent, proof: { agentKey: agent.publicKey, signature }, until }, log);
  });
}
