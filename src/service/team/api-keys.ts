import { randomBytes } from "node:crypto";
import { sha256 } from "#crypto";
import type { Log } from "../../audit/journal.js";
import { CallsealError } from "../../errors.js";
import { all, first, run, type SqlTask } from "../../store/sql.js";
import { requireName } from "./names.js";
import type { ApiKeyRow } from "./rows.js";

/** The key itself is returned this once. It is long and random, so a plain hash is enough to store. */
export function* createApiKey(name: string, by: string, log: Log): SqlTask<{ id: string; key: string }> {
  requireName(name, "An API key");
  const [id, key] = [`key_${randomBytes(8).toString("hex")}`, `csk_${randomBytes(32).toString("base64url")}`];
  yield* run`insert into api_keys (id, name, key_hash, created_at) values (${id}, ${name}, ${sha256(key)}, ${Date.now()})`;
  log({ kind: "administered", action: "api_key.create", subject: id, by, details: { name } });
  return { id, key };
}

/** The id of a key that is valid now. */
export function* apiKeyId(keyHash: string): SqlTask<string | undefined> {
  const row = yield* first<{
    id: string;
  }>`select id from api_keys where key_hash = ${keyHash} and revoked_at is null`;
  return row?.id;
}

export function listApiKeys(): SqlTask<ApiKeyRow[]> {
  return all<ApiKeyRow>`select id, name, created_at as "createdAt", revoked_at as "revokedAt"
    from api_keys order by created_at desc, id`;
}

export function* revokeApiKey(id: string, by: string, log: Log): SqlTask {
  const revoked =
    yield* first`update api_keys set revoked_at = ${Date.now()} where id = ${id} and revoked_at is null returning id`;
  if (!revoked) throw new CallsealError("not_found", "No valid API key has this id.");
  log({ kind: "administered", action: "api_key.revoke", subject: id, by });
}
