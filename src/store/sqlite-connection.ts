// SQLite through Node's own driver, or through better-sqlite3 on a Node that has none. Both open the same files.
import packages from "#packages";
import { installed, isBundled } from "../built-file.js";

export interface Prepared {
  /** Whether it gives rows. */
  readonly reader: boolean;
  all(...parameters: readonly unknown[]): unknown[];
  run(...parameters: readonly unknown[]): unknown;
}

export interface Connection {
  readonly driver: string;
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

/** Some versions of Node warn that it is experimental, which the application did not choose and cannot act on. */
function loadBuiltIn(): BuiltIn | undefined {
  const { emitWarning } = process;
  process.emitWarning = (): void => {};
  try {
    return process.getBuiltinModule("node:sqlite") as BuiltIn | undefined;
  } finally {
    process.emitWarning = emitWarning;
  }
}

/** Early versions cannot say whether a transaction is open, or cut text at a NUL. */
function isComplete({ DatabaseSync }: BuiltIn): boolean {
  const probe = new DatabaseSync(":memory:");
  const [row] = probe.prepare("select ? as text").all("a\0b");
  const complete = "isTransaction" in probe && Object(row).text === "a\0b";
  probe.close();
  return complete;
}

function connectBuiltIn({ DatabaseSync }: BuiltIn, path: string): Connection {
  const database = new DatabaseSync(path);
  return {
    driver: "node:sqlite",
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

type Addon = Pick<typeof packages, "sqlite" | "sqliteVersion">;

/** A bundled copy cannot find its binary, so one that is installed beside the bundle comes first. */
function findAddon(): Addon {
  if (!isBundled()) return packages;
  try {
    const { version } = installed()("better-sqlite3/package.json");
    return { sqlite: () => installed()("better-sqlite3"), sqliteVersion: () => version };
  } catch {
    return packages;
  }
}

function connectAddon(path: string): Connection {
  const addon = findAddon();
  try {
    const version = addon.sqliteVersion();
    // A lock file from a newer Node brings 13, whose addon ends this process.
    if (Number.parseInt(version, 10) >= 13 && Number.parseInt(process.versions.node, 10) < 22) {
      throw new Error(`better-sqlite3 ${version} needs Node 22. Run: npm install better-sqlite3@12`);
    }
    return Object.assign(new (addon.sqlite())(path), { driver: `better-sqlite3 ${version}` });
  } catch (cause) {
    if (String(Object(cause).code).startsWith("SQLITE_")) throw cause;
    if (addon === packages && isBundled()) {
      throw new Error(
        "a bundle cannot hold SQLite's addon. Use the latest Node 24, which needs none, or install better-sqlite3 beside the bundle.",
        { cause },
      );
    }
    if (!/\.node\b|NODE_MODULE_VERSION/.test(String(cause))) throw cause;
    throw new Error(
      "SQLite's addon is not built for this Node. Allow its install script, then run: npm rebuild better-sqlite3",
      { cause },
    );
  }
}

export function connect(path: string): Connection {
  const builtIn = loadBuiltIn();
  // Loading better-sqlite3's addon ends a Deno process, with no error to catch.
  const usable = builtIn && (process.versions.deno || isComplete(builtIn));
  return usable ? connectBuiltIn(builtIn, path) : connectAddon(path);
}
