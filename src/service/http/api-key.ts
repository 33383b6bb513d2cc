import type { Context } from "hono";
import { CallsealError } from "../../errors.js";
import type { Core } from "../core.js";
import { apiKeyId } from "../team/api-keys.js";

/** The id of the request's API key. It is looked up each time, so a revocation takes effect at once. */
export async function requireApiKey(context: Context, { database }: Core): Promise<string> {
  const key = /^Bearer +(\S+)$/i.exec(context.req.header("authorization") ?? "")?.[1];
  const id = key && (await database.read(apiKeyId(key)));
  if (id) return id;
  throw new CallsealError("unauthorized", "The API key is missing, unknown or revoked.");
}
