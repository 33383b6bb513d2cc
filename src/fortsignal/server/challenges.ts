// Challenges are stored, because the replica that verifies one need not be the one that issued it.
import { randomBytes } from "node:crypto";
import { sha256 } from "#crypto";
import { CallsealError, messageOf } from "../../errors.js";
import type { Site } from "../../service/http/site.js";
import { first, run, type SqlTask } from "../../store/sql.js";
import { canonicalJson } from "../../verify/canonical.js";
import type { Params } from "./artifact.js";

export const CHALLENGE_SECONDS = 60;
/** Not the gate's label, so no signature made here can stand for one of the gate's intents. */
const WIRE_INTENT_VERSION = "callseal.wire-intent.v1";

interface IntentHeader {
  version: typeof WIRE_INTENT_VERSION;
  service: string;
  nonce: string;
  expiresAt: string;
}

/** What is signed, for each thing that a challenge can be for. */
interface Subjects {
  agent: Params & { agentId: string; delegationId: string; policyId: string };
  person: Params & { userId: string; requireBiometric?: boolean };
  rotate: { userId: string };
  /** `replaces` is absent for a new person. */
  register: { userId: string; replaces?: string[]; by: string };
}

export type Purpose = keyof Subjects;
export type WireIntent<For extends Purpose> = Subjects[For] & IntentHeader & { purpose: For };

export interface IssuedChallenge<For extends Purpose> {
  challenge: string;
  intent: WireIntent<For>;
}

function hashOf(intent: object): string {
  try {
    return sha256(canonicalJson(intent));
  } catch (cause) {
    throw new CallsealError("invalid_request", `The body has no canonical JSON form: ${messageOf(cause)}`);
  }
}

export async function issueChallenge<For extends Purpose>(
  site: Site,
  purpose: For,
  subject: Subjects[For],
): Promise<IssuedChallenge<For>> {
  const expiry = Date.now() + CHALLENGE_SECONDS * 1000;
  const header: IntentHeader = {
    version: WIRE_INTENT_VERSION,
    service: site.url,
    nonce: randomBytes(32).toString("base64url"),
    expiresAt: new Date(expiry).toISOString(),
  };
  const intent = { ...subject, ...header, purpose };
  const [challenge, body] = [hashOf(intent), JSON.stringify(intent)];
  await site.core.journal.commit(
    () => run`insert into wire_challenges (challenge, purpose, body, expires_at)
      values (${challenge}, ${purpose}, ${body}, ${expiry})`,
    // A challenge that is lost to a power cut only denies.
    { durable: false },
  );
  return { challenge, intent };
}

/** Uses the challenge up, whatever comes of the attempt. Of many takers, one gets it. */
export function* takeChallenge<For extends Purpose>(
  challenge: string,
  purpose: For,
): SqlTask<WireIntent<For> | "invalid_challenge" | "challenge_expired"> {
  const row = yield* first<{ purpose: Purpose; body: string; expires_at: number }>`
    delete from wire_challenges where challenge = ${challenge} returning purpose, body, expires_at`;
  if (row?.purpose !== purpose) return "invalid_challenge";
  return Date.now() < row.expires_at ? JSON.parse(row.body) : "challenge_expired";
}
