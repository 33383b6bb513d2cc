// The twin of crypto.node.ts for browsers and workers. The "#crypto" import picks between them.
import { hashes, verify } from "@noble/ed25519";
import { sha256 as digest, sha512 } from "@noble/hashes/sha2.js";
import { strictBase64url } from "./base64url.js";

hashes.sha512 = sha512;

export function sha256(data: string | Uint8Array): string {
  const bytes = digest(typeof data === "string" ? new TextEncoder().encode(data) : data);
  return btoa(String.fromCharCode(...bytes))
    .replaceAll("+", "-")
    .replaceAll("/", "_")
    .replaceAll("=", "");
}

export function fromBase64url(text: string): Uint8Array<ArrayBuffer> {
  const base64 = strictBase64url(text).replaceAll("-", "+").replaceAll("_", "/");
  return Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
}

export function verifyEd25519(publicKey: string, message: Uint8Array, signature: string): boolean {
  try {
    return verify(fromBase64url(signature), message, fromBase64url(publicKey), { zip215: false });
  } catch {
    return false;
  }
}
