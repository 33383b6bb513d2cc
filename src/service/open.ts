import { mkdirSync } from "node:fs";
import { homeFiles, resolveHome } from "../store/home.js";
import { ensureKeyFile } from "../store/key-file.js";
import { openSqlite } from "../store/sqlite.js";
import { type Core, createCore } from "./core.js";

export interface StoreOptions {
  /** The folder for the service's key and its SQLite file. */
  home?: string;
}

export async function openCore(options: StoreOptions): Promise<Core> {
  const home = resolveHome(options.home);
  const files = homeFiles(home);
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const { signer } = ensureKeyFile(files.serviceKey);
  return createCore(await openSqlite(files.database), signer);
}
