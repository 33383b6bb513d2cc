import { createHash } from "node:crypto";
import type { Client, Pool, PoolClient, PoolConfig, QueryConfig } from "pg";
import { CallsealError, messageOf } from "../errors.js";
import { isMissingPackage } from "../lazy.js";
import { migrate } from "./migrations.js";
import { NOT_LISTENING, PostgresListening } from "./postgres-listener.js";
import { type Database, first, type SqlTask, type Statement } from "./sql.js";

const READ_CONNECTIONS = 8;
const CONNECT_TIMEOUT_MS = 10_000;
const STATEMENT_TIMEOUT_MS = 15_000;
/** How long a replica that froze in a transaction can keep the others from writing. */
const FROZEN_WRITER_MS = 5000;
const WRITER_LOCK = Buffer.from("callseal").readBigInt64BE();

// Under "read committed", each statement after the lock sees all that the last writer committed.
const BEGIN = `begin isolation level read committed;
  set local statement_timeout = ${STATEMENT_TIMEOUT_MS};
  select set_config('idle_in_transaction_session_timeout', '${FROZEN_WRITER_MS}', true),
    case current_setting('synchronous_commit') when 'off' then set_config('synchronous_commit', 'on', true) end,
    pg_advisory_xact_lock(${WRITER_LOCK})`;

const prepared = new WeakMap<readonly string[], { name: string; text: string }>();

type QueryOf = (statement: Statement) => QueryConfig;

function namedQuery({ text: parts, parameters }: Statement): QueryConfig {
  let query = prepared.get(parts);
  if (!query) {
    const text = parts.reduce((joined, part, index) => `${joined}$${index}${part}`);
    query = { name: createHash("sha256").update(text).digest("base64url"), text };
    prepared.set(parts, query);
  }
  return { name: query.name, text: query.text, values: [...parameters] };
}

function unnamedQuery(statement: Statement): QueryConfig {
  return { ...namedQuery(statement), name: undefined };
}

/** A value that PostgreSQL cannot hold, such as text with a NUL, is its sender's fault and not an outage. */
function blamed(error: unknown): unknown {
  if (!/^(22|54000)/.test(String((error as { code?: string }).code))) return error;
  return new CallsealError("invalid_request", "A value in the request cannot be stored.", { cause: error });
}

async function transact<Result>(
  client: PoolClient,
  work: SqlTask<Result>,
  queryOf: QueryOf,
): Promise<Result> {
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
  readonly #queryOf: QueryOf;
  readonly listen: Database["listen"];

  constructor(readers: Pool, writer: Pool, queryOf: QueryOf, listen: Database["listen"]) {
    this.listen = listen;
    this.#queryOf = queryOf;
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
      while (!step.done) step = work.next((await this.#readers.query(this.#queryOf(step.value))).rows);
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
      return await transact(client, work, this.#queryOf);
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

async function loadPg(): Promise<typeof import("pg").default> {
  try {
    // Before 8.15, pg has only a default export.
    return (await import(/* turbopackOptional: true */ "pg")).default;
  } catch (error) {
    if (!isMissingPackage(error)) throw error;
    throw new Error("it needs the pg package. Install it with: npm install pg", { cause: error });
  }
}

/**
 * Whether a pooler, such as PgBouncer, stands in between. It greets a client with a process id of its own making.
 * Each transaction may then get another session, so no setting or prepared statement can be left in one.
 */
async function isPooled(client: Client): Promise<boolean> {
  client.on("error", () => {});
  try {
    await client.connect();
    const { rows } = await client.query("select pg_backend_pid() as pid");
    return rows[0].pid !== Reflect.get(client, "processID");
  } finally {
    void client.end();
  }
}

async function connect(url: string): Promise<Database> {
  const pg = await loadPg();
  // Counts and epoch milliseconds are all safe integers.
  const numbers = [pg.types.builtins.INT8, pg.types.builtins.NUMERIC];
  const types: PoolConfig["types"] = {
    getTypeParser: (type, format) => (numbers.includes(type) ? Number : pg.types.getTypeParser(type, format)),
  };
  const config: PoolConfig = {
    connectionString: url,
    fallback_application_name: "callseal",
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    query_timeout: STATEMENT_TIMEOUT_MS + CONNECT_TIMEOUT_MS,
    keepAlive: true,
    allowExitOnIdle: true,
    types,
  };
  const pooled = await isPooled(new pg.Client(config));
  if (!pooled) config.statement_timeout = STATEMENT_TIMEOUT_MS;
  return new PostgresDatabase(
    new pg.Pool({ ...config, max: READ_CONNECTIONS }),
    new pg.Pool({ ...config, max: 1, pipeline: true }),
    pooled ? unnamedQuery : namedQuery,
    (listener) => (pooled ? NOT_LISTENING : new PostgresListening(() => new pg.Client(config), listener)),
  );
}

/** What to do about a failure of TLS, by its code or its text. */
const TLS_CURES: [sign: RegExp, cure: string][] = [
  [
    /SELF_SIGNED_CERT|UNABLE_TO_(VERIFY_LEAF|GET_ISSUER)/,
    "Download your provider's CA certificate, and add sslmode=verify-full&sslrootcert=/path/to/ca.pem to the URL's query.",
  ],
  [/ERR_TLS_CERT_ALTNAME_INVALID/, "In the URL, use a host name that the certificate lists."],
  [/CERT_HAS_EXPIRED|CERT_NOT_YET_VALID/, "Renew the server's certificate, or correct this machine's clock."],
  [
    /does not support SSL/,
    "Turn TLS on at the server or, on a private network, set sslmode=disable in the URL.",
  ],
  [
    /client certificate|certificate required/,
    "Add sslcert=/path/to/client.pem&sslkey=/path/to/client.key to the URL's query.",
  ],
  [
    /no encryption|SSL off|(SSL|TLS)\b.* required|connection is insecure/,
    "If the server takes only TLS, add sslmode=verify-full to the URL's query.",
  ],
];

function problemOf(error: unknown): string {
  const message = messageOf(error);
  const [, cure] = TLS_CURES.find(([sign]) => sign.test(`${Object(error).code} ${message}`)) ?? [];
  return cure ? `${message}. ${cure}` : message;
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
    const problem = problemOf(cause instanceof AggregateError ? cause.errors[0] : cause);
    throw new CallsealError("store_unavailable", `Cannot open the PostgreSQL database: ${problem}`, {
      cause,
    });
  }
}
