// An allow is stored as a signal and comes with an artifact. Every decision goes into the audit log.
import { randomUUID } from "node:crypto";
import type { Log } from "../../audit/journal.js";
import type { Site } from "../../service/http/site.js";
import { findAgent } from "../../service/team/agents.js";
import type { PolicyBreach } from "../../service/team/service-policy.js";
import { first, run, type SqlTask } from "../../store/sql.js";
import {
  ARTIFACT_SECONDS,
  type ArtifactFault,
  type Params,
  paramsHash,
  publishedKey,
  readArtifact,
  signArtifact,
} from "./artifact.js";
import type { WireIntent } from "./challenges.js";

/** The replica that consumes an artifact may be a little behind the one that issued it. */
const REPLICA_SKEW_SECONDS = 5;

export type DenyReason =
  | PolicyBreach
  | "verification_failed"
  | "invalid_challenge"
  | "challenge_expired"
  | "user_not_found"
  | "agent_not_found"
  | "delegation_invalid"
  | "quota_exceeded"
  | "biometric_required";

export interface Deny {
  decision: "deny";
  reason: DenyReason;
}

interface Principal {
  agentId?: string;
  delegationId?: string;
  policyId?: string;
  userId?: string;
}

interface Signal extends Params, Principal {
  signalId: string;
  tenantId: string;
  verifiedBy: "agent" | "human";
  verifiedAt: string;
}

export type Decision = Deny | (Signal & { decision: "allow"; artifact: string });

export function paramsOf({ action, recipient, amount, source, metadata }: Params): Params {
  return { action, recipient, amount, source, metadata };
}

export function deny(reason: DenyReason, about: Principal & Partial<Params>, log: Log): Deny {
  const { agentId: agent, userId: user, action, recipient } = about;
  log({ kind: "wire_denied", reason, agent, user, action, recipient });
  return { decision: "deny", reason };
}

interface Authorization {
  intent: WireIntent<"agent"> | WireIntent<"person">;
  proof: object;
  /** The passkey that signed. Removing it revokes the artifact. */
  passkey?: string;
  /** When the authority behind the allow ends. */
  until?: number;
}

export function* allow(site: Site, grounds: Authorization, log: Log): SqlTask<Decision> {
  const { intent, proof, passkey = null, until = Number.POSITIVE_INFINITY } = grounds;
  const { agentId, delegationId, policyId, userId }: Principal = intent;
  const { metadata, ...plain } = { ...paramsOf(intent), amount: intent.amount ?? 0 };
  const verifiedBy: Signal["verifiedBy"] = agentId ? "agent" : "human";
  const facts = { verifiedBy, delegationId, policyId, userId, ...plain };
  const [signalId, now] = [randomUUID(), new Date()];
  const signal = { signalId, tenantId: site.url, verifiedAt: now.toISOString(), agentId, ...facts, metadata };
  const iat = Math.floor(now.getTime() / 1000);
  const exp = Math.min(iat + ARTIFACT_SECONDS, Math.floor(until / 1000));
  const artifact = signArtifact(
    {
      iss: site.url,
      sub: site.url,
      jti: signalId,
      iat,
      nbf: iat,
      exp,
      act: agentId ? { typ: "agent", id: agentId } : undefined,
      fs: { v: 1, ...facts, intentNonce: intent.nonce, paramsHash: paramsHash(intent.nonce, intent) },
    },
    site.core.signer,
  );
  yield* run`insert into wire_signals (id, body, agent, delegation, passkey, expires_at) values (${signalId},
    ${JSON.stringify(signal)}, ${agentId ?? null}, ${delegationId ?? null}, ${passkey}, ${exp * 1000})`;
  log({ kind: "wire_allowed", signal: signalId, agent: agentId, user: userId, intent, proof });
  return { decision: "allow", ...signal, artifact };
}

export function* findSignal(id: string): SqlTask<Signal | undefined> {
  const row = yield* first<{ body: string }>`select body from wire_signals where id = ${id}`;
  return row && JSON.parse(row.body);
}

type Consumption = "consumed" | "already_consumed" | "artifact_revoked" | ArtifactFault["reason"];

function* consumeSignal(id: string): SqlTask<Consumption> {
  type Row = {
    agent: string | null;
    delegation: string | null;
    passkey: string | null;
    consumed_at: number | null;
    expires_at: number;
  };
  const row =
    yield* first<Row>`select agent, delegation, passkey, consumed_at, expires_at from wire_signals where id = ${id}`;
  if (!row) return "artifact_invalid";
  if (row.consumed_at !== null) return "already_consumed";
  if (Date.now() >= row.expires_at) return "artifact_expired";
  const stands = row.agent
    ? (yield* findAgent(row.agent))?.delegation?.id === row.delegation
    : yield* first`select id from passkeys where id = ${row.passkey} and removed_at is null`;
  if (!stands) return "artifact_revoked";
  yield* run`update wire_signals set consumed_at = ${Date.now()} where id = ${id}`;
  return "consumed";
}

export async function consumeArtifact({ core }: Site, artifact: string, by: string): Promise<Consumption> {
  const claims = await readArtifact(artifact, [publishedKey(core.signer)], REPLICA_SKEW_SECONDS);
  return core.journal.commit(function* (log) {
    const outcome = "reason" in claims ? claims.reason : yield* consumeSignal(claims.jti);
    log({ kind: "artifact_presented", signal: "jti" in claims ? claims.jti : undefined, by, outcome });
    return outcome;
  });
}
