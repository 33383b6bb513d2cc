import Sqlite from "better-sqlite3";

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

/** Loading better-sqlite3's addon ends a Deno process, with no error to catch. */
export function connect(path: string): Connection {
  return process.versions.deno ? connectBuiltIn(path) : new Sqlite(path);
}
