import { randomBytes } from "node:crypto";
import { sha256 } from "#crypto";
import type { Log } from "../../audit/journal.js";
import { first, run, type Work } from "../../store/sql.js";

/** The key itself is returned this once. It is long and random, so a plain hash is enough to store. */
export function* createApiKey(name: string, by: string, log: Log): Work<{ id: string; key: string }> {
  const [id, key] = [`key_${randomBytes(8).toString("hex")}`, `csk_${randomBytes(32).toString("base64url")}`];
  yield* run`insert into api_keys (id, name, key_hash, created_at) values (${id}, ${name}, ${sha256(key)}, ${Date.now()})`;
  log({ kind: "administered", action: "api_key.create", subject: id, by, details: { name } });
  return { id, key };
}

/** The id of a key that is valid now. */
export function* apiKeyId(key: string): Work<string | undefined> {
  const row = yield* first<{
    id: string;
  }>`select id from api_keys where key_hash = ${sha256(key)} and revoked_at is null`;
  return row?.id;
}
