import { mkdirSync } from "node:fs";
import { CallsealError } from "../errors.js";
import { homeFiles, requireHome, resolveHome } from "../store/home.js";
import { serviceKey } from "../store/service-key.js";
import type { Database } from "../store/sql.js";
import { type Core, createCore } from "./core.js";

export interface StoreOptions {
  /** The folder for the service's key and its SQLite file. */
  home?: string;
  /** A `postgres://` URL, in place of `home`. Any number of replicas may share it. */
  database?: string;
  /** The secret from `callseal keygen`, or the path of the service's key file. `database` needs one; `home` has its own. */
  key?: string;
}

export function checkStoreOptions({ database }: StoreOptions): void {
  if (database === undefined || /^postgres(ql)?:\/\//i.test(database)) return;
  throw new CallsealError("invalid_option", "The database is a postgres:// URL. For SQLite, name a home.");
}

async function openStore(options: StoreOptions, create: boolean): Promise<[Database, keyFile?: string]> {
  if (options.database !== undefined) {
    const { openPostgres } = await import("../store/postgres.js");
    return [await openPostgres(options.database, { create }), options.key];
  }
  const home = resolveHome(options.home);
  const files = homeFiles(home);
  const key = options.key ?? files.serviceKey;
  if (!create) requireHome(home, key);
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const { openSqlite } = await import("../store/sqlite.js");
  return [await openSqlite(files.database), key];
}

export async function openCore(options: StoreOptions, { create } = { create: true }): Promise<Core> {
  checkStoreOptions(options);
  const [database, keyFile] = await openStore(options, create);
  try {
    return createCore(database, await serviceKey(database, keyFile));
  } catch (error) {
    await database.close();
    throw error;
  }
}
