import {
  type AuthenticationResponseJSON,
  browserSupportsWebAuthn,
  type PublicKeyCredentialCreationOptionsJSON,
  startAuthentication,
  startRegistration,
  WebAuthnAbortService,
} from "@simplewebauthn/browser";

/** Chromium refuses a longer `allowCredentials`. With none, it offers any passkey, and the service checks whose it is. */
const MAX_ALLOWED = 64;
const LAST_PASSKEY = "callseal.passkey";
const FAILURES: Record<string, string> = {
  NotAllowedError: "The passkey prompt was cancelled or timed out, or this device has no passkey that fits.",
  AbortError: "The passkey prompt was closed.",
  InvalidStateError: "This device already holds an enrolled passkey.",
  SecurityError: "Passkeys work only on localhost or over HTTPS, and not on an IP address.",
};

export function createPasskey(optionsJSON: PublicKeyCredentialCreationOptionsJSON): Promise<object> {
  return ceremony(() => startRegistration({ optionsJSON }));
}

/** Asks the person to sign `challenge`, which is base64url, with one of the given passkeys. */
export async function signWithPasskey(
  challenge: string,
  credentialIds: string[],
  signal: AbortSignal,
): Promise<AuthenticationResponseJSON> {
  const allowed = credentialIds.length > MAX_ALLOWED ? [] : credentialIds;
  const closePrompt = (): void => WebAuthnAbortService.cancelCeremony();
  signal.throwIfAborted();
  signal.addEventListener("abort", closePrompt);
  const assertion = await ceremony(() =>
    startAuthentication({
      optionsJSON: {
        challenge,
        rpId: location.hostname,
        allowCredentials: allowed.map((id) => ({ id, type: "public-key" })),
        userVerification: "required",
      },
    }),
  ).finally(() => signal.removeEventListener("abort", closePrompt));
  // A password manager's prompt may ignore being closed.
  signal.throwIfAborted();
  return assertion;
}

/** The id of the passkey that this browser last used. It only decides what a page offers first. */
export function lastPasskey(): string | undefined {
  try {
    return localStorage.getItem(LAST_PASSKEY) ?? undefined;
  } catch {
    return undefined;
  }
}

function remember(id: string): void {
  try {
    localStorage.setItem(LAST_PASSKEY, id);
  } catch {
    // Storage is switched off, and pages then offer Approve to whoever opens them.
  }
}

async function ceremony<Credential extends { id: string }>(
  start: () => Promise<Credential>,
): Promise<Credential> {
  if (!isSecureContext) throw new Error(FAILURES.SecurityError);
  if (!browserSupportsWebAuthn()) throw new Error("This browser has no passkeys. Update it, or use another.");
  const credential = await start().catch((error: Error) => {
    throw new Error(FAILURES[error.name] ?? error.message, { cause: error });
  });
  remember(credential.id);
  return credential;
}
