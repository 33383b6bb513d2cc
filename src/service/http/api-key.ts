import type { Context } from "hono";
import { sha256 } from "#crypto";
import { CallsealError } from "../../errors.js";
import type { Core } from "../core.js";
import { apiKeyId } from "../team/api-keys.js";

const ACCEPTED = "apiKeyAccepted";
const CHARGE = "apiKeyCharge";

/** The hash of the API key that the request offers. With none it is empty, which matches no key. */
export function offeredKeyHash(context: Context): string {
  const key = /^Bearer +(\S+)$/i.exec(context.req.header("authorization") ?? "")?.[1];
  return key ? sha256(key) : "";
}

export function acceptKey(context: Context): void {
  context.set(ACCEPTED, true);
}

export function keyWasAccepted(context: Context): boolean {
  return context.get(ACCEPTED) === true;
}

/** `charge` throws to refuse the request. */
export function onKeyCharged(context: Context, charge: (requests: number) => void): void {
  context.set(CHARGE, charge);
}

/** Counts further requests against an accepted key's rate limit, before they are served. */
export function chargeKey(context: Context, requests: number): void {
  context.get(CHARGE)?.(requests);
}

/** The id of the request's API key. It is looked up each time, so a revocation takes effect at once. */
export async function requireApiKey(context: Context, { database }: Core): Promise<string> {
  const id = await database.read(apiKeyId(offeredKeyHash(context)));
  if (!id) throw new CallsealError("unauthorized", "The API key is missing, unknown or revoked.");
  acceptKey(context);
  return id;
}
