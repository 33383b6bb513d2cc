// One action's trip through FortSignal's protocol. The server's word counts only in an artifact for that action.
import type { JWK } from "jose";
import { z } from "zod";
import { fromBase64url } from "#crypto";
import type { Denial } from "../protocol/authority.js";
import { badReply } from "../protocol/client/http.js";
import type { Connection } from "../protocol/client/remote.js";
import { printable } from "../visible.js";
import { type ArtifactClaims, type Params, paramsHash, readArtifact } from "./server/artifact.js";

const CLOCK_SKEW_SECONDS = 30;

// Exactly 32 bytes, so that the server cannot have the key sign a token or any other message.
const STARTED = z.object({ challenge: z.string().regex(/^[\w-]{43}$/) });
const VERIFIED = z.object({
  decision: z.string(),
  reason: z.unknown().optional(),
  artifact: z.unknown().optional(),
});

/** The server's reasons that have a code of their own here. */
const CODES: readonly Denial["code"][] = [
  "verification_failed",
  "delegation_invalid",
  "biometric_required",
  "policy_expired",
  "action_not_allowed",
  "amount_exceeds_policy",
  "recipient_not_allowed",
  "source_not_allowed",
  "metadata_mismatch",
];

function denied(reason: unknown): Denial {
  const why = typeof reason === "string" ? printable(reason, 200) : "no reason given";
  const code = CODES.find((known) => known === reason) ?? "service_denied";
  return { status: "denied", code, message: `The approval service denied this call: ${why}.` };
}

function mismatchIn({ act, fs }: ArtifactClaims, agentId: string, params: Params): string | undefined {
  if (act?.id !== agentId) return "agent";
  if (fs.action !== params.action) return "action";
  if (fs.recipient !== params.recipient) return "recipient";
  if ((fs.amount ?? 0) !== (params.amount ?? 0)) return "amount";
  if ((fs.source ?? "") !== (params.source ?? "")) return "source";
  return fs.paramsHash === paramsHash(fs.intentNonce, params) ? undefined : "call or other arguments";
}

/** Resolves to nothing once the action is allowed and its artifact consumed. A reply that is not sound throws. */
export async function obtainAllow(
  { http, agentId, signer }: Connection,
  params: Params,
  publishedKeys: () => Promise<JWK[]>,
): Promise<Denial | undefined> {
  const started = await http.send({ path: "/challenge/start", body: { agentId, ...params } });
  const { reason, error } = Object(started.json);
  if (started.status !== 200) return denied(reason ?? error);
  const challenge = STARTED.safeParse(started.json).data?.challenge;
  if (!challenge) throw badReply("its challenge is not 32 bytes");

  const body = { agentId, challenge, signature: signer.sign(fromBase64url(challenge)) };
  const verified = await http.expect(VERIFIED, { path: "/challenge/verify", body, once: true });
  if (verified.decision !== "allow") return denied(verified.reason);
  const { artifact } = verified;
  if (typeof artifact !== "string") throw badReply("its allow has no artifact");

  const claims = await readArtifact(artifact, await publishedKeys(), CLOCK_SKEW_SECONDS);
  if ("reason" in claims) throw badReply(`its artifact is not valid: ${printable(claims.detail, 200)}`);
  const mismatch = mismatchIn(claims, agentId, params);
  if (mismatch) throw badReply(`its artifact is for another ${mismatch}`);

  const consumed = await http.send({ path: "/artifact/consume", body: { artifact }, once: true });
  const outcome = Object(consumed.json);
  return consumed.status === 200 && outcome.consumed !== false
    ? undefined
    : denied(outcome.reason ?? outcome.error);
}
