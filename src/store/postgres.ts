import type { Client, Pool, PoolClient, PoolConfig } from "pg";
import { sha256 } from "#crypto";
import { CallsealError, messageOf } from "../errors.js";
import { isMissingPackage } from "../lazy.js";
import { migrate } from "./migrations.js";
import { NOT_LISTENING, PostgresListening } from "./postgres-listener.js";
import { type Dialect, roundTrip } from "./postgres-round-trip.js";
import { type Database, first, MAX_KEYS, type SqlTask, type Statement, type WriteOptions } from "./sql.js";

const READ_CONNECTIONS = 7;
/** One is for the journal, so that its calls never queue behind the indexing of activity. */
const WRITE_CONNECTIONS = 2;
const CONNECT_TIMEOUT_MS = 10_000;
const STATEMENT_TIMEOUT_MS = 15_000;
/** How long a replica that froze in a transaction can keep the others from writing. */
const FROZEN_WRITER_MS = 5000;
const WRITER_LOCK = Buffer.from("callseal").readBigInt64BE();

const command = (text: string): Statement => ({ text: [text], parameters: [], rowsUnread: true });

// A session keeps each statement's plan. One that suited a small table would scan the large one at every call.
// A scan that cannot be avoided then looks costly enough to compile, so `jit` is off too.
const PREFER_INDEXES = command(
  `select set_config('enable_seqscan', 'off', false), set_config('jit', 'off', false)`,
);

// Under "read committed", each statement after a lock sees all that the lock's last holder committed.
// A bitmap scan would gather all that retention has left to prune, at each of its steps.
const BEGIN = [
  command("begin isolation level read committed"),
  command(`select set_config('statement_timeout', '${STATEMENT_TIMEOUT_MS}', true),
    set_config('idle_in_transaction_session_timeout', '${FROZEN_WRITER_MS}', true),
    set_config('enable_bitmapscan', 'off', true),
    case current_setting('synchronous_commit') when 'off' then set_config('synchronous_commit', 'on', true) end`),
];
const LOCK_ALL = command(`select pg_advisory_xact_lock(${WRITER_LOCK})`);
const SHARE = command(`select pg_advisory_xact_lock_shared(${WRITER_LOCK})`);
const LOCK_KEYS = ["select count(pg_advisory_xact_lock(id)) from unnest(cast(", " as bigint[])) as id"];
const COMMIT = command("commit");
const ROLLBACK = command("rollback");

/** Every transaction takes all its locks first, and in one order, so none can wait for another in a circle. */
function locksFor(keys: readonly string[]): Statement[] {
  if (keys.length === 0) return [SHARE];
  const ids = keys.map((key) => String(Buffer.from(sha256(key), "base64url").readBigInt64BE())).sort();
  return [SHARE, { text: LOCK_KEYS, parameters: [`{${ids.join()}}`], rowsUnread: true }];
}

/** A value that PostgreSQL cannot hold, such as text with a NUL, is its sender's fault and not an outage. */
function blamed(error: unknown): unknown {
  if (!/^(22|54000)/.test(String((error as { code?: string }).code))) return error;
  return new CallsealError("invalid_request", "A value in the request cannot be stored.", { cause: error });
}

type Send = (statements: readonly Statement[]) => Promise<unknown[][]>;

/** Sends what is asked after what is `unsent`, and gives the rows as a task expects them. */
async function answer(
  send: Send,
  asked: Statement | Statement[],
  unsent: Statement[] = [],
): Promise<unknown[]> {
  const replies = (await send(unsent.concat(asked))).slice(unsent.length);
  return Array.isArray(asked) ? replies : (replies[0] ?? []);
}

/** It waits only where the work reads rows, and at the commit. */
async function transact<Result>(
  send: Send,
  work: SqlTask<Result>,
  keys: WriteOptions["keys"],
): Promise<Result> {
  const unsent: Statement[] = [];
  if (keys && keys.length <= MAX_KEYS) unsent.push(...BEGIN, ...locksFor(keys));
  else await send([...BEGIN, LOCK_ALL]);
  const atCommit = new Map<string, Statement>();
  let step = work.next([]);
  while (!step.done) {
    const asked = step.value;
    let rows: unknown[] = [];
    if (Array.isArray(asked) || !asked.rowsUnread) rows = await answer(send, asked, unsent.splice(0));
    else if (asked.atCommit) atCommit.set(JSON.stringify([asked.text, asked.parameters]), asked);
    else unsent.push(asked);
    step = work.next(rows);
  }
  // Sorted, since these lock rows.
  const last = [...atCommit].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, statement]) => statement);
  await send([...unsent, ...last, COMMIT]);
  return step.value;
}

class PostgresDatabase implements Database {
  readonly locksByKey = true;
  readonly #readers: Pool;
  /** Apart from the readers, so that a crowd of them cannot starve it. */
  readonly #writer: Pool;
  readonly #dialect: Dialect;
  readonly #configured = new WeakSet<PoolClient>();
  readonly listen: Database["listen"];

  constructor(readers: Pool, writer: Pool, dialect: Dialect, listen: Database["listen"]) {
    this.listen = listen;
    this.#dialect = dialect;
    this.#readers = readers;
    this.#writer = writer;
    // A lost connection fails its queries and is replaced. With no listener it would also end the process.
    const ignore = (): void => {};
    for (const pool of [readers, writer]) {
      pool.on("error", ignore).on("connect", (client) => client.on("error", ignore));
    }
  }

  async read<Result>(work: SqlTask<Result>): Promise<Result> {
    const send: Send = (statements) => this.#on(this.#readers, (sendOnOne) => sendOnOne(statements));
    let step = work.next([]);
    while (!step.done) step = work.next(await answer(send, step.value));
    return step.value;
  }

  /** Always durable: other replicas act on a commit at once, so none may be taken back. */
  write<Result>(work: SqlTask<Result>, { keys }: WriteOptions): Promise<Result> {
    return this.#on(this.#writer, (send) => transact(send, work, keys));
  }

  async #on<Result>(pool: Pool, use: (send: Send) => Promise<Result>): Promise<Result> {
    const client: PoolClient = await pool.connect();
    const send: Send = (statements) => roundTrip(client, statements, this.#dialect);
    let reusable = true;
    try {
      if (this.#dialect.prepares && !this.#configured.has(client)) await send([PREFER_INDEXES]);
      this.#configured.add(client);
      return await use(send);
    } catch (error) {
      // Dropping the connection rolls back too, and is the only sure way after the server's own error.
      reusable = error instanceof CallsealError && (await send([ROLLBACK]).then(Boolean, () => false));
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
    return Number(rows[0].pid) !== Reflect.get(client, "processID");
  } finally {
    void client.end();
  }
}

async function connect(url: string): Promise<Database> {
  const pg = await loadPg();
  // Counts and epoch milliseconds are all safe integers.
  const numbers = [pg.types.builtins.INT8, pg.types.builtins.NUMERIC];
  const parserOf: Dialect["parserOf"] = (type) =>
    numbers.includes(type) ? Number : pg.types.getTypeParser(type, "text");
  const config: PoolConfig = {
    connectionString: url,
    fallback_application_name: "callseal",
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    query_timeout: STATEMENT_TIMEOUT_MS + CONNECT_TIMEOUT_MS,
    keepAlive: true,
    allowExitOnIdle: true,
  };
  const pooled = await isPooled(new pg.Client(config));
  if (!pooled) config.statement_timeout = STATEMENT_TIMEOUT_MS;
  return new PostgresDatabase(
    new pg.Pool({ ...config, max: READ_CONNECTIONS }),
    new pg.Pool({ ...config, max: WRITE_CONNECTIONS }),
    { prepares: !pooled, parserOf },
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

export async function hasTables(database: Database): Promise<boolean> {
  return Boolean(await database.read(first`select 1 where to_regclass('audit_heads') is not null`));
}

export function openPostgres(url: string, { create } = { create: true }): Promise<Database> {
  return reachPostgres(url, async (database) => {
    if (!create && !(await hasTables(database)))
      throw new Error("callseal has never run on it. Check --database or CALLSEAL_DATABASE.");
    await database.write(migrate(), { durable: true });
  });
}

/** Connects and runs `prepare`. If either fails, the error says what to do about it. */
export async function reachPostgres(
  url: string,
  prepare: (database: Database) => Promise<unknown>,
): Promise<Database> {
  let database: Database | undefined;
  try {
    database = await connect(url);
    await prepare(database);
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
