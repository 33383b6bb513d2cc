import { createPublicKey, hash, type KeyObject, verify } from "node:crypto";
import { strictBase64url } from "./base64url.js";

const MAX_CACHED_KEYS = 1000;
// Importing a key costs about as much as checking a signature with it.
const importedKeys = new Map<string, KeyObject>();

function importKey(publicKey: string): KeyObject {
  let key = importedKeys.get(publicKey);
  if (!key) {
    if (importedKeys.size >= MAX_CACHED_KEYS) importedKeys.clear();
    key = createPublicKey({
      format: "jwk",
      key: { kty: "OKP", crv: "Ed25519", x: strictBase64url(publicKey) },
    });
    importedKeys.set(publicKey, key);
  }
  return key;
}

/** SHA-256 of UTF-8 text or bytes, as base64url. */
export function sha256(data: string | Uint8Array): string {
  return hash("sha256", data, "base64url");
}

export function fromBase64url(text: string): Uint8Array<ArrayBuffer> {
  return Buffer.from(strictBase64url(text), "base64url");
}

/** Checks an Ed25519 signature. The key and the signature are base64url; malformed ones fail. */
export function verifyEd25519(publicKey: string, message: Uint8Array, signature: string): boolean {
  try {
    return verify(null, message, importKey(publicKey), fromBase64url(signature));
  } catch {
    return false;
  }
}
