// Only the outline is checked here. SimpleWebAuthn checks the rest.
import type { AuthenticationResponseJSON, RegistrationResponseJSON } from "@simplewebauthn/server";
import { z } from "zod";

const base64url = z.string().regex(/^[\w-]*$/);
const credential = { id: base64url.max(1400), rawId: base64url.max(1400), type: z.literal("public-key") };

/** Keeps only what was signed and what finds the key, since an assertion goes into the audit log. */
export const assertionBody: z.ZodType<AuthenticationResponseJSON> = z
  .object({
    ...credential,
    response: z.object({ clientDataJSON: base64url, authenticatorData: base64url, signature: base64url }),
  })
  .transform((assertion) => ({ ...assertion, clientExtensionResults: {} }));

export const registrationBody: z.ZodType<RegistrationResponseJSON> = z
  .object({ ...credential, response: z.object({ clientDataJSON: base64url, attestationObject: base64url }) })
  .transform((registration) => ({ ...registration, clientExtensionResults: {} }));
