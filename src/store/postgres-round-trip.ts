// Many statements in one packet, and one reply. pg's own queries each end with a Sync, which costs the server a
// write, and lets it carry on after a statement that failed. Here the first failure passes over all the rest.
import { createHash } from "node:crypto";
import type { ClientBase, Connection, FieldDef, Submittable } from "pg";
import type { Statement } from "./sql.js";

export interface Dialect {
  /** Whether a session stays ours, so that it can keep prepared statements. */
  prepares: boolean;
  parserOf(type: number): (text: string) => unknown;
}

const queries = new WeakMap<readonly string[], { name: string; text: string }>();
const preparedOn = new WeakMap<Connection, Set<string>>();

function queryOf(parts: readonly string[]): { name: string; text: string } {
  let query = queries.get(parts);
  if (!query) {
    const text = parts.reduce((joined, part, index) => `${joined}$${index}${part}`);
    query = { name: createHash("sha256").update(text).digest("base64url"), text };
    queries.set(parts, query);
  }
  return query;
}

/** pg calls the `handle` methods as it does a cursor's, and wraps `callback` for its time limit. */
class RoundTrip implements Submittable {
  callback: (error: unknown, replies?: unknown[][]) => void;
  readonly #statements: readonly Statement[];
  readonly #dialect: Dialect;
  readonly #replies: unknown[][] = [];
  #rows: unknown[] = [];
  #columns: { name: string; parse(text: string): unknown }[] | undefined;

  constructor(statements: readonly Statement[], dialect: Dialect, callback: RoundTrip["callback"]) {
    this.#statements = statements;
    this.#dialect = dialect;
    this.callback = callback;
  }

  submit(connection: Connection): void {
    const prepared = preparedOn.get(connection) ?? new Set();
    preparedOn.set(connection, prepared);
    connection.stream.cork();
    for (const { text: parts, parameters, rowsUnread } of this.#statements) {
      const query = queryOf(parts);
      const name = this.#dialect.prepares ? query.name : "";
      if (!prepared.has(name)) connection.parse({ name, text: query.text, types: [] }, true);
      if (name) prepared.add(name);
      const values = parameters.map((value) => (typeof value === "number" ? String(value) : value));
      connection.bind({ statement: name, values }, true);
      if (!rowsUnread) connection.describe({ type: "P" }, true);
      connection.execute(null, true);
    }
    connection.sync();
    connection.stream.uncork();
  }

  handleRowDescription({ fields }: { fields: FieldDef[] }): void {
    this.#columns = fields.map(({ name, dataTypeID }) => ({
      name,
      parse: this.#dialect.parserOf(dataTypeID),
    }));
  }

  handleDataRow({ fields }: { fields: (string | null)[] }): void {
    if (!this.#columns) return;
    const row: Record<string, unknown> = {};
    for (const [index, { name, parse }] of this.#columns.entries()) {
      const text = fields[index];
      row[name] = typeof text === "string" ? parse(text) : null;
    }
    this.#rows.push(row);
  }

  handleCommandComplete(): void {
    this.#replies.push(this.#rows);
    [this.#rows, this.#columns] = [[], undefined];
  }

  handleError(error: unknown): void {
    this.callback(error);
  }

  handleReadyForQuery(): void {
    this.callback(undefined, this.#replies);
  }
}

/** Gives each statement's rows. After a failure, drop the connection: what it has prepared is unknown. */
export function roundTrip(
  client: ClientBase,
  statements: readonly Statement[],
  dialect: Dialect,
): Promise<unknown[][]> {
  return new Promise((resolve, reject) => {
    client.query(new RoundTrip(statements, dialect, (error, rows) => (rows ? resolve(rows) : reject(error))));
  });
}
