const FAILURES: Record<string, string> = {
  NotAllowedError: "The passkey prompt was cancelled or timed out, or this device has no passkey that fits.",
  InvalidStateError: "This device already holds an enrolled passkey.",
  SecurityError: "Passkeys work only on localhost or over HTTPS, and not on an IP address.",
};

export function createPasskey(options: PublicKeyCredentialCreationOptionsJSON): Promise<object> {
  return ceremony(() =>
    navigator.credentials.create({ publicKey: PublicKeyCredential.parseCreationOptionsFromJSON(options) }),
  );
}

/** Asks the person to sign `challenge`, which is base64url, with one of the given passkeys. */
export function signWithPasskey(
  challenge: string,
  credentialIds: string[],
  signal: AbortSignal,
): Promise<object> {
  return ceremony(() => {
    const publicKey = PublicKeyCredential.parseRequestOptionsFromJSON({
      challenge,
      rpId: location.hostname,
      allowCredentials: credentialIds.map((id) => ({ id, type: "public-key" })),
      userVerification: "required",
    });
    return navigator.credentials.get({ publicKey, signal });
  });
}

async function ceremony(start: () => Promise<Credential | null>): Promise<object> {
  if (!isSecureContext) throw new Error(FAILURES.SecurityError);
  if (!globalThis.PublicKeyCredential?.parseRequestOptionsFromJSON) {
    throw new Error("This browser lacks the passkey support that callseal needs. Update it, or use another.");
  }
  const credential = await start().catch((error: Error) => {
    throw new Error(FAILURES[error.name] ?? error.message, { cause: error });
  });
  if (!credential) throw new Error(FAILURES.NotAllowedError);
  return (credential as PublicKeyCredential).toJSON();
}
