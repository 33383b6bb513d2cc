import { createHash } from "node:crypto";
import type { Pool, PoolClient, PoolConfig, QueryConfig } from "pg";
import { CallsealError, messageOf } from "../errors.js";
import { migrate } from "./migrations.js";
import { type Database, first, type SqlTask, type Statement } from "./sql.js";

const READ_CONNECTIONS = 8;
const CONNECT_TIMEOUT_MS = 10_000;
const STATEMENT_TIMEOUT_MS = 15_000;
/** How long a replica that froze in a transaction can keep the others from writing. */
const FROZEN_WRITER_MS = 5000;
const WRITER_LOCK = Buffer.from("callseal").readBigInt64BE();

// Under "read committed", each statement after the lock sees all that the last writer committed.
const BEGIN = `begin isolation level read committed;
  select set_config('idle_in_transaction_session_timeout', '${FROZEN_WRITER_MS}', true),
    case current_setting('synchronous_commit') when 'off' then set_config('synchronous_commit', 'on', true) end,
    pg_advisory_xact_lock(${WRITER_LOCK})`;

const prepared = new WeakMap<readonly string[], { name: string; text: string }>();

function queryOf({ text: parts, parameters }: Statement): QueryConfig {
  let query = prepared.get(parts);
  if (!query) {
    const text = parts.reduce((joined, part, index) => `${joined}$${index}${part}`);
    query = { name: createHash("sha256").update(text).digest("base64url"), text };
    prepared.set(parts, query);
  }
  return { name: query.name, text: query.text, values: [...parameters] };
}

/** A value that PostgreSQL cannot hold, such as text with a NUL, is its sender's fault and not an outage. */
function blamed(error: unknown): unknown {
  if (!/^(22|54000)/.test(String((error as { code?: string }).code))) return error;
  return new CallsealError("invalid_request", "A value in the request cannot be stored.", { cause: error });
}

async function transact<Result>(client: PoolClient, work: SqlTask<Result>): Promise<Result> {
  await client.query(BEGIN);
  const { stream } = client.connection;
  let failure: unknown;
  const noteFailure = (error: unknown): undefined => {
    failure ??= error;
  };
  for (let rows: unknown[] = []; ; ) {
    // All that is sent before the next wait leaves in one packet.
    stream.cork();
    let step: IteratorResult<Statement, Result>;
    let reply: Promise<{ rows: unknown[] }>;
    try {
      for (step = work.next(rows); !step.done && step.value.rowsUnread; step = work.next([])) {
        client.query(queryOf(step.value)).catch(noteFailure);
      }
      reply = step.done ? client.query("commit") : client.query(queryOf(step.value));
    } finally {
      stream.uncork();
    }
    rows = (await reply.catch(noteFailure))?.rows ?? [];
    // After a failed statement, "commit" rolls back and reports no error of its own.
    if (failure) throw failure;
    if (step.done) return step.value;
  }
}

class PostgresDatabase implements Database {
  readonly #readers: Pool;
  /** Apart from the readers, so that a crowd of them cannot starve it. */
  readonly #writer: Pool;

  constructor(readers: Pool, writer: Pool) {
    this.#readers = readers;
    this.#writer = writer;
    // A lost connection fails its queries and is replaced. With no listener it would also end the process.
    const ignore = (): void => {};
    for (const pool of [readers, writer]) {
      pool.on("error", ignore).on("connect", (client) => client.on("error", ignore));
    }
  }

  async read<Result>(work: SqlTask<Result>): Promise<Result> {
    try {
      let step = work.next([]);
      while (!step.done) step = work.next((await this.#readers.query(queryOf(step.value))).rows);
      return step.value;
    } catch (error) {
      throw blamed(error);
    }
  }

  /** Always durable: other replicas act on a commit at once, so none may be taken back. */
  async write<Result>(work: SqlTask<Result>): Promise<Result> {
    const client = await this.#writer.connect();
    let reusable = true;
    try {
      return await transact(client, work);
    } catch (error) {
      // Dropping the connection rolls back too, and is the only sure way after the server's own error.
      reusable =
        error instanceof CallsealError && (await client.query("rollback").then(Boolean, () => false));
      throw blamed(error);
    } finally {
      client.release(!reusable);
    }
  }

  async close(): Promise<void> {
    await Promise.all([this.#readers.end(), this.#writer.end()]);
  }
}

async function connect(url: string): Promise<Database> {
  // Before 8.15, pg has only a default export.
  const { default: pg } = await import("pg").catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new Error("it needs the pg package. Install it with: npm install pg");
  });
  // Counts and epoch milliseconds are all safe integers.
  const numbers = [pg.types.builtins.INT8, pg.types.builtins.NUMERIC];
  const types: PoolConfig["types"] = {
    getTypeParser: (type, format) => (numbers.includes(type) ? Number : pg.types.getTypeParser(type, format)),
  };
  const config: PoolConfig = {
    connectionString: url,
    fallback_application_name: "callseal",
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    statement_timeout: STATEMENT_TIMEOUT_MS,
    query_timeout: STATEMENT_TIMEOUT_MS + CONNECT_TIMEOUT_MS,
    keepAlive: true,
    allowExitOnIdle: true,
    types,
  };
  return new PostgresDatabase(
    new pg.Pool({ ...config, max: READ_CONNECTIONS }),
    new pg.Pool({ ...config, max: 1, pipeline: true }),
  );
}

export async function openPostgres(url: string, { create } = { create: true }): Promise<Database> {
  let database: Database | undefined;
  try {
    database = await connect(url);
    if (!create && !(await database.read(first`select 1 where to_regclass('audit_heads') is not null`))) {
      throw new Error("callseal has never run on it. Check --database or CALLSEAL_DATABASE.");
    }
    await database.write(migrate(), { durable: true });
    return database;
  } catch (cause) {
    await database?.close();
    // The URL holds a password, so it is never quoted.
    const problem = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause);
    throw new CallsealError("store_unavailable", `Cannot open the PostgreSQL database: ${problem}`, {
      cause,
    });
  }
}
