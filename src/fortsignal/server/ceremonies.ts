// What the wire protocol's passkey ceremonies share.
import type {
  AuthenticationResponseJSON,
  PublicKeyCredentialRequestOptionsJSON,
} from "@simplewebauthn/server";
import { z } from "zod";
import { CallsealError } from "../../errors.js";
import type { Site } from "../../service/http/site.js";
import { all, type SqlTask } from "../../store/sql.js";
import { type Passkey, type PasskeyApproval, verifyPasskeyApproval } from "../../verify/passkey.js";
import { CHALLENGE_SECONDS } from "./challenges.js";

const clientDataSchema = z.object({
  challenge: z.string().regex(/^[\w-]{1,128}$/),
  origin: z.string(),
  // Another site could frame the application's page. SimpleWebAuthn does not look.
  crossOrigin: z.literal(false).optional(),
});

/** A bare WebAuthn response names its challenge and its page only here. */
export function clientDataOf(credential: {
  response: { clientDataJSON: string };
}): z.infer<typeof clientDataSchema> {
  try {
    return clientDataSchema.parse(
      JSON.parse(Buffer.from(credential.response.clientDataJSON, "base64url").toString()),
    );
  } catch {
    throw new CallsealError(
      "invalid_request",
      "response.clientDataJSON: Expected JSON with a challenge and an origin, from a page that no other site frames",
    );
  }
}

export function ceremonyOrigins({ origin, appOrigins }: Site): string[] {
  return [origin, ...appOrigins];
}

/** With pages on several hosts there is no one relying party. Left out, the browser takes its page's host. */
export function relyingParty(site: Site): string | undefined {
  const hosts = new Set(ceremonyOrigins(site).map((origin) => new URL(origin).hostname));
  return hosts.size === 1 ? [...hosts][0] : undefined;
}

/** An auditor's are left out, since they sign nothing. */
export function passkeysOf(person: string): SqlTask<Passkey[]> {
  return all<Passkey>`select id, person, public_key as "publicKey" from passkeys join people on name = person
    where person = ${person} and removed_at is null and role <> 'auditor' order by id`;
}

export function requestOptions(
  site: Site,
  challenge: string,
  passkeys: Passkey[],
): PublicKeyCredentialRequestOptionsJSON {
  return {
    challenge,
    rpId: relyingParty(site),
    allowCredentials: passkeys.map(({ id }) => ({ id, type: "public-key" })),
    userVerification: "required",
    timeout: CHALLENGE_SECONDS * 1000,
  };
}

/** The approval, if one of the person's passkeys made the assertion on a page that the service accepts. */
export async function approvalBy(
  site: Site,
  person: string,
  assertion: AuthenticationResponseJSON,
): Promise<PasskeyApproval | undefined> {
  const { challenge, origin } = clientDataOf(assertion);
  const passkey = (await site.core.database.read(passkeysOf(person))).find(({ id }) => id === assertion.id);
  if (!passkey || !ceremonyOrigins(site).includes(origin)) return undefined;
  const approval = { person, origin, assertion };
  return (await verifyPasskeyApproval(approval, challenge, passkey)) ? approval : undefined;
}
