import { createRequire } from "node:module";
import Sqlite from "better-sqlite3";

export const ADDON_VERSION: string = createRequire(import.meta.url)("better-sqlite3/package.json").version;

export interface Prepared {
  /** Whether it gives rows. */
  readonly reader: boolean;
  all(...parameters: readonly unknown[]): unknown[];
  run(...parameters: readonly unknown[]): unknown;
}

export interface Connection {
  readonly inTransaction: boolean;
  prepare(text: string): Prepared;
  exec(text: string): unknown;
  close(): unknown;
}

/** Node 20 has no `node:sqlite`, so its types are not there to import. */
interface BuiltIn {
  DatabaseSync: new (
    path: string,
  ) => Pick<Connection, "exec" | "close"> & {
    readonly isTransaction: boolean;
    prepare(text: string): Omit<Prepared, "reader"> & { columns(): unknown[] };
  };
}

function connectBuiltIn(path: string): Connection {
  const { DatabaseSync } = process.getBuiltinModule("node:sqlite") as BuiltIn;
  const database = new DatabaseSync(path);
  return {
    get inTransaction(): boolean {
      return database.isTransaction;
    },
    prepare(text): Prepared {
      const statement = database.prepare(text);
      return Object.assign(statement, { reader: statement.columns().length > 0 });
    },
    exec: (text) => database.exec(text),
    close: () => database.close(),
  };
}

function connectAddon(path: string): Connection {
  // A lock file from a newer Node brings 13, whose addon ends this process.
  if (Number.parseInt(ADDON_VERSION, 10) >= 13 && Number.parseInt(process.versions.node, 10) < 22) {
    throw new Error(`better-sqlite3 ${ADDON_VERSION} needs Node 22. Run: npm install better-sqlite3@12`);
  }
  try {
    return new Sqlite(path);
  } catch (cause) {
    if (!/\.node\b|NODE_MODULE_VERSION/.test(String(cause))) throw cause;
    throw new Error(
      "SQLite's addon is not built for this Node. Allow its install script, then run: npm rebuild better-sqlite3",
      { cause },
    );
  }
}

/** Loading better-sqlite3's addon ends a Deno process, with no error to catch. */
export function connect(path: string): Connection {
  return process.versions.deno ? connectBuiltIn(path) : connectAddon(path);
}
