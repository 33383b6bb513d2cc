// Challenge and verify for a person's passkey, on an action in their own name.
import type {
  AuthenticationResponseJSON,
  PublicKeyCredentialRequestOptionsJSON,
} from "@simplewebauthn/server";
import type { z } from "zod";
import type { Log } from "../../audit/journal.js";
import type { Site } from "../../service/http/site.js";
import type { SqlTask } from "../../store/sql.js";
import type { personStartBody } from "./bodies.js";
import { approvalBy, clientDataOf, passkeysOf, requestOptions } from "./ceremonies.js";
import { type IssuedChallenge, issueChallenge, takeChallenge } from "./challenges.js";
import { allow, type Decision, type Deny, deny, paramsOf } from "./decisions.js";

const FLAGS_OFFSET = 32;
const USER_VERIFIED = 0x04;

function claimsVerifiedUser({ response }: AuthenticationResponseJSON): boolean {
  return Boolean((Buffer.from(response.authenticatorData, "base64url")[FLAGS_OFFSET] ?? 0) & USER_VERIFIED);
}

export async function startForPerson(
  site: Site,
  body: z.infer<typeof personStartBody>,
): Promise<Deny | (PublicKeyCredentialRequestOptionsJSON & IssuedChallenge<"person">)> {
  const { database, journal } = site.core;
  const { userId, requireBiometric } = body;
  const passkeys = await database.read(passkeysOf(userId));
  if (passkeys.length === 0) return deny("user_not_found", body, (event) => journal.record(event));
  const { challenge, intent } = await issueChallenge(site, "person", {
    userId,
    requireBiometric,
    ...paramsOf(body),
  });
  return { ...requestOptions(site, challenge, passkeys), intent };
}

export async function verifyForPerson(site: Site, assertion: AuthenticationResponseJSON): Promise<Decision> {
  const { journal } = site.core;
  const record: Log = (event) => journal.record(event);
  const { challenge } = clientDataOf(assertion);
  const intent = await journal.commit(() => takeChallenge(challenge, "person"));
  if (typeof intent === "string") return deny(intent, {}, record);
  if (intent.requireBiometric && !claimsVerifiedUser(assertion))
    return deny("biometric_required", intent, record);
  const proof = await approvalBy(site, intent.userId, assertion);
  return journal.commit(function* (log): SqlTask<Decision> {
    // The passkey may have been removed while its signature was checked.
    const passkey = (yield* passkeysOf(intent.userId)).find(({ id }) => id === assertion.id);
    if (!proof || !passkey) return deny("verification_failed", intent, log);
    return yield* allow(site, { intent, proof, passkey: passkey.id }, log);
  });
}
