import { createHash, createHmac, randomBytes } from "node:crypto";
import { CallsealError } from "../../errors.js";

export const SECRET_NAME = /^[\w.-]{1,64}$/;

/** Also matches a handle as a URL spells it, and one that was cut or miscopied: none may pass for plain text. */
export const HANDLE_LIKE =
  /(?:<|%3C)(?:SECRET|CREDENTIAL)(?::|%3A)[\w.-]{1,96}(?::|%3A)[\da-f]{4,64}(?:>|%3E)?/gi;

const ID_DIGITS = 32;

/** Made from the name alone, so it is the same in every process and says nothing of the value. */
export function secretHandle(name: string): string {
  const id = createHash("sha256").update(`callseal secret handle\n${name}`).digest("hex");
  return `<SECRET:${name}:${id.slice(0, ID_DIGITS)}>`;
}

export type CredentialNamer = (family: string, value: string) => string;

/** It never leaves memory, so nobody can test a guess of a password against its mask. */
let processKey: Buffer | undefined;

/** Seals with one `owner` make the same masks, for as long as the process lives. */
export function credentialNamer(owner: string): CredentialNamer {
  processKey ??= randomBytes(32);
  const key = createHmac("sha256", processKey).update(owner).digest();
  return (family, value) =>
    `<CREDENTIAL:${family}:${createHmac("sha256", key).update(value).digest("hex").slice(0, ID_DIGITS)}>`;
}

/** Whether text that `HANDLE_LIKE` matched is a discovered secret's mask, rather than a known one's handle. */
export const isMask = (written: string): boolean => /^(?:<|%3C)C/i.test(written);

/** Empty for a mask that was cut. */
export function maskId(written: string): string {
  return /(?::|%3A)([\da-f]{32})(?:>|%3E)$/i.exec(written)?.[1] ?? "";
}

export function handleRefused(message: string): CallsealError {
  return new CallsealError("secret_refused", message);
}
