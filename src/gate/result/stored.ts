// A replay must give the application the same state, and the ledger must hold no secret in clear. So a result that
// keeps one is encrypted, with a key that every holder of the agent's key can derive and the service cannot.
import { createCipheriv, createDecipheriv, createHash, randomBytes } from "node:crypto";
import { secretOf } from "../../store/key-file.js";
import type { Call } from "../call.js";
import { Refusal } from "../refusal.js";

/** No encoded result starts so: each is JSON. */
const PREFIX = "aes-256-gcm:";
const [IV_BYTES, TAG_BYTES] = [12, 16];

const keyOf = ({ authority }: Call): Buffer =>
  createHash("sha256").update(secretOf(authority.signer, "results")).digest();

export function encrypted(call: Call, result: string): string {
  const iv = randomBytes(IV_BYTES);
  const cipher = createCipheriv("aes-256-gcm", keyOf(call), iv).setAAD(Buffer.from(call.thread));
  const body = Buffer.concat([cipher.update(result), cipher.final()]);
  return PREFIX + Buffer.concat([iv, cipher.getAuthTag(), body]).toString("base64");
}

export function decrypted(call: Call, stored: string): string {
  if (!stored.startsWith(PREFIX)) return stored;
  const bytes = Buffer.from(stored.slice(PREFIX.length), "base64");
  try {
    const decipher = createDecipheriv("aes-256-gcm", keyOf(call), bytes.subarray(0, IV_BYTES), {
      authTagLength: TAG_BYTES,
    });
    decipher.setAAD(Buffer.from(call.thread)).setAuthTag(bytes.subarray(IV_BYTES, IV_BYTES + TAG_BYTES));
    return String(Buffer.concat([decipher.update(bytes.subarray(IV_BYTES + TAG_BYTES)), decipher.final()]));
  } catch {
    throw new Refusal(
      "already_ran",
      "This call already ran. Its result was kept under another key of this agent.",
    );
  }
}
