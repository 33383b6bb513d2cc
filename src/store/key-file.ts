import { createPrivateKey, createPublicKey, randomBytes, sign } from "node:crypto";
import { chmodSync, existsSync, linkSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { CallsealError, messageOf } from "../errors.js";
import type { FormerKey } from "../verify/receipt.js";

/** An Ed25519 key. The public key and signatures are base64url. */
export interface Signer {
  readonly publicKey: string;
  sign(message: Uint8Array): string;
  /** Those of the key that this one replaced, so that what was stored under them still opens. */
  readonly secrets?: Secrets;
  /** The keys that this one replaced. */
  readonly formerKeys?: readonly FormerKey[];
}

const SECRET_LABELS = {
  arguments: "callseal.argument-key.v1",
  fields: "callseal.field-key.v1",
  results: "callseal.stored-result key, version 1. This signature is never sent anywhere.",
  nonces: "callseal.nonce-secret.v1",
};

export type Secrets = Record<keyof typeof SECRET_LABELS, string>;

/** Ed25519 is deterministic, so every process with the key derives the same secret. */
export function secretOf(signer: Signer, name: keyof Secrets): string {
  return signer.secrets?.[name] ?? signer.sign(Buffer.from(SECRET_LABELS[name]));
}

export function secretsOf(signer: Signer): Secrets {
  const names = Object.keys(SECRET_LABELS) as (keyof Secrets)[];
  return Object.fromEntries(names.map((name) => [name, secretOf(signer, name)])) as Secrets;
}

export interface KeyFile {
  agentId?: string;
  signer: Signer;
}

const KEY_FILE_VERSION = 1;
const PKCS8_SEED_PREFIX = Buffer.from("302e020100300506032b657004220420", "hex");
const SEED = /^[\w+/-]{43}=?$/;

export function newSeed(): string {
  return randomBytes(32).toString("base64url");
}

export function signerFromSeed(seed: string): Signer {
  const der = Buffer.concat([PKCS8_SEED_PREFIX, Buffer.from(seed, "base64url")]);
  const key = createPrivateKey({ key: der, format: "der", type: "pkcs8" });
  return {
    publicKey: String(createPublicKey(key).export({ format: "jwk" }).x),
    sign: (message) => sign(null, message, key).toString("base64url"),
  };
}

export function keyFileText(seed: string, agentId?: string): string {
  const { publicKey } = signerFromSeed(seed);
  return `${JSON.stringify({ version: KEY_FILE_VERSION, agentId, privateKey: seed, publicKey }, null, 2)}\n`;
}

export function readKeyFile(path: string): KeyFile {
  return parseKeyFile(`The key file ${path}`, () => new TextDecoder().decode(readFileSync(path)));
}

/** Whether `agentKey` is a key and not a path. A damaged one counts, so that no error quotes it. */
export function isInlineKey(text: string): boolean {
  return (
    /^\s*\{|privateKey"|^callseal_key_[^./\\]*$/.test(text) ||
    (/^[\w-]{43}$/.test(text.trim()) && !existsSync(text))
  );
}

/** A key file's path, its text, or its `privateKey` alone. */
export function readAgentKey(given: string): KeyFile {
  if (!isInlineKey(given)) return readKeyFile(given);
  return parseKeyFile(nameOfAgentKey(given), () =>
    given.includes("{") ? given : JSON.stringify({ privateKey: given }),
  );
}

/** For errors, which never quote a key. */
export function nameOfAgentKey(given: string): string {
  return isInlineKey(given) ? "The key in agentKey" : `The key file ${given}`;
}

function parseKeyFile(name: string, read: () => string): KeyFile {
  const bad = (problem: string): CallsealError =>
    new CallsealError("invalid_key_file", `${name} ${problem}.`);
  let fields: Record<string, unknown>;
  try {
    fields = { ...JSON.parse(read()) };
  } catch (error) {
    // A JSON error quotes the text near the fault, which here is a private key.
    throw bad(error instanceof SyntaxError ? "is not JSON in UTF-8" : `cannot be read: ${messageOf(error)}`);
  }
  const { version = KEY_FILE_VERSION, agentId, privateKey, publicKey } = fields;
  if (version !== KEY_FILE_VERSION) throw bad("has a version that this callseal does not know");
  if (agentId !== undefined && typeof agentId !== "string") throw bad("has an agentId that is not text");
  if (typeof privateKey !== "string" || !SEED.test(privateKey.trim())) {
    throw bad("needs a privateKey of 32 bytes in base64url");
  }
  const signer = signerFromSeed(privateKey.trim());
  const stated = Buffer.from(String(publicKey ?? signer.publicKey), "base64url").toString("base64url");
  if (stated !== signer.publicKey) throw bad("has a publicKey that does not belong to its privateKey");
  return { agentId, signer };
}

/** An editor or a copy can leave a key readable by others. */
function restrictToOwner(path: string): void {
  try {
    if (statSync(path).mode & 0o077) chmodSync(path, 0o600);
  } catch {
    // A mounted secret is read-only or another user's, and its mode is for whoever mounted it to set.
  }
}

/** Reads the key at `path`, making it first if need be. Processes that start together get the same key. */
export function ensureKeyFile(path: string, agentId?: string, seed = newSeed()): KeyFile {
  if (!existsSync(path)) {
    const draft = `${path}.${randomBytes(6).toString("hex")}`;
    try {
      writeFileSync(draft, keyFileText(seed, agentId), { mode: 0o600, flush: true });
      linkSync(draft, path);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    } finally {
      rmSync(draft, { force: true });
    }
  }
  const key = readKeyFile(path);
  restrictToOwner(path);
  return key;
}
