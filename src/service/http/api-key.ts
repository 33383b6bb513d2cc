import type { Context } from "hono";
import { sha256 } from "#crypto";
import { CallsealError } from "../../errors.js";
import type { Core } from "../core.js";
import { apiKeyId } from "../team/api-keys.js";

const ACCEPTED = "apiKeyAccepted";
const CHARGED = "apiKeyCharged";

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

/** For the rate limit, a batch counts as the requests in it. */
export function chargeKey(context: Context, requests: number): void {
  context.set(CHARGED, requests);
}

export function requestsCharged(context: Context): number {
  return context.get(CHARGED) ?? 1;
}

/** The id of the request's API key. It is looked up each time, so a revocation takes effect at once. */
export async function requireApiKey(context: Context, { database }: Core): Promise<string> {
  const id = await database.read(apiKeyId(offeredKeyHash(context)));
  if (!id) throw new CallsealError("unauthorized", "The API key is missing, unknown or revoked.");
  acceptKey(context);
  return id;
}
