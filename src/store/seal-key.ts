// The one secret of a seal on PostgreSQL. Its agents' keys and its service's key derive from it, and none is stored.
import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";
import { sha256 } from "#crypto";
import { CallsealError } from "../errors.js";
import { newSeed, type Secrets, type Signer, signerFromSeed } from "./key-file.js";
import { labelOf } from "./project.js";
import { setting } from "./settings.js";
import type { SqlTask } from "./sql.js";

const PREFIX = "callseal_key_";
const [IV_BYTES, TAG_BYTES] = [12, 16];

export function newKey(): string {
  return PREFIX + newSeed();
}

/** Tells a key from a file's path. A damaged key counts, so that no error quotes it as a path. */
export function isKey(text: string): boolean {
  return /^\W*callseal_key_[^./\\]*$/.test(text);
}

export function checkedKey(text: string): string {
  if (/^callseal_key_[\w-]{43}$/.test(text.trim())) return text.trim();
  throw new CallsealError("invalid_option", "The key must be the whole line that `callseal keygen` prints.");
}

function derive(key: string, ...purpose: string[]): Buffer {
  const info = sha256(JSON.stringify(purpose));
  return Buffer.from(hkdfSync("sha256", checkedKey(key), "callseal.key.v1", info, 32));
}

export function serviceSignerOf(key: string): Signer {
  return signerFromSeed(derive(key, "service").toString("base64url"));
}

/** A seal with a `name` is an agent of its own. */
export function agentSignerOf(key: string, name = ""): Signer {
  return signerFromSeed(derive(key, "agent", name).toString("base64url"));
}

/** What a key took over from the one that it replaced in a move. No private key is part of it. */
export interface Inheritance {
  agentId?: string;
  secrets: Secrets;
  formerKeys?: Signer["formerKeys"];
}

/** The name and the encrypted value of the setting that holds what `heir` took over. */
export function inheritanceSetting(key: string, heir: Signer, inheritance: Inheritance): [string, string] {
  const iv = randomBytes(IV_BYTES);
  const cipher = createCipheriv("aes-256-gcm", derive(key, "inheritance", heir.publicKey), iv);
  const body = Buffer.concat([cipher.update(JSON.stringify(inheritance)), cipher.final()]);
  return [`inherited:${heir.publicKey}`, Buffer.concat([iv, cipher.getAuthTag(), body]).toString("base64")];
}

export function* inheritanceOf(key: string, heir: Signer): SqlTask<Inheritance | undefined> {
  const stored = yield* setting(`inherited:${heir.publicKey}`);
  if (stored === undefined) return undefined;
  const bytes = Buffer.from(stored, "base64");
  try {
    const secret = derive(key, "inheritance", heir.publicKey);
    const decipher = createDecipheriv("aes-256-gcm", secret, bytes.subarray(0, IV_BYTES), {
      authTagLength: TAG_BYTES,
    }).setAuthTag(bytes.subarray(IV_BYTES, IV_BYTES + TAG_BYTES));
    const body = decipher.update(bytes.subarray(IV_BYTES + TAG_BYTES));
    return JSON.parse(String(Buffer.concat([body, decipher.final()])));
  } catch {
    throw new CallsealError("verification_failed", "The database's record of its change of key was altered.");
  }
}

/** The agent that `key` and `name` stand for. One that moved here from a home has the id that it had there. */
export function* agentOf(key: string, name?: string): SqlTask<{ agentId: string; signer: Signer }> {
  const signer = agentSignerOf(key, name);
  const inherited = yield* inheritanceOf(key, signer);
  const suffix = Buffer.from(signer.publicKey, "base64url").toString("hex", 0, 6);
  return {
    agentId: inherited?.agentId ?? `${labelOf(name) ?? "agent"}-${suffix}`,
    signer: { ...signer, secrets: inherited?.secrets },
  };
}
