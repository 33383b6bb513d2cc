import { closeSync, existsSync, openSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { CallsealError, messageOf } from "../errors.js";
import { migrate } from "./migrations.js";
import { type Database, type Listener, type Listening, NOTIFY, type SqlTask, type Statement } from "./sql.js";
import { type Connection, connect, type Prepared } from "./sqlite-connection.js";

const LOCK_TIMEOUT_MS = 5000;
const BEGIN: Statement = { text: ["begin immediate"], parameters: [] };
const COMMIT: Statement = { text: ["commit"], parameters: [] };

class SqliteDatabase implements Database {
  readonly locksByKey = false;
  readonly #connection: Connection;
  readonly #prepared = new WeakMap<readonly string[], Prepared>();
  readonly #listeners = new Set<Listener>();
  #durable: boolean | undefined;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  async read<Result>(work: SqlTask<Result>): Promise<Result> {
    return this.#drive(work);
  }

  async write<Result>(work: SqlTask<Result>, { durable }: { durable: boolean }): Promise<Result> {
    if (durable !== this.#durable) {
      this.#connection.exec(`pragma synchronous = ${durable ? "full" : "normal"}`);
      this.#durable = durable;
    }
    // A deferred transaction that reads and then writes fails at once when another process wrote in between.
    this.#execute(BEGIN);
    try {
      const result = this.#drive(work);
      this.#execute(COMMIT);
      return result;
    } catch (error) {
      // After some errors, such as a full disk, SQLite has already rolled back.
      if (this.#connection.inTransaction) this.#connection.exec("rollback");
      throw error;
    }
  }

  /** Only this connection's own notifications arrive. */
  listen(listener: Listener): Listening {
    this.#listeners.add(listener);
    return { hearsAll: false, close: () => this.#listeners.delete(listener) };
  }

  async close(): Promise<void> {
    this.#connection.close();
  }

  #drive<Result>(work: SqlTask<Result>): Result {
    let step = work.next([]);
    while (!step.done) {
      const asked = step.value;
      step = work.next(
        Array.isArray(asked) ? asked.map((each) => this.#execute(each)) : this.#execute(asked),
      );
    }
    return step.value;
  }

  #execute({ text, parameters }: Statement): unknown[] {
    if (text === NOTIFY) {
      // A transaction never yields, so it has ended by then.
      for (const { heard } of this.#listeners) queueMicrotask(() => heard(String(parameters[0])));
      return [];
    }
    let statement = this.#prepared.get(text);
    if (!statement) {
      statement = this.#connection.prepare(text.join("?"));
      this.#prepared.set(text, statement);
    }
    if (statement.reader) return statement.all(...parameters);
    statement.run(...parameters);
    return [];
  }
}

/** Two processes that switch a new file to WAL together collide, and SQLite does not wait for that lock. */
async function useWriteAheadLog(connection: Connection): Promise<void> {
  for (const deadline = Date.now() + LOCK_TIMEOUT_MS; ; await sleep(10)) {
    try {
      connection.exec("pragma journal_mode = wal");
      return;
    } catch (error) {
      if (!messageOf(error).includes("database is locked") || Date.now() > deadline) throw error;
    }
  }
}

export async function openSqlite(path: string): Promise<Database> {
  let connection: Connection | undefined;
  try {
    // Made here for its mode. Closing a file that this process already has open would drop SQLite's locks.
    if (!existsSync(path)) closeSync(openSync(path, "a", 0o600));
    connection = connect(path);
    connection.exec(`pragma busy_timeout = ${LOCK_TIMEOUT_MS}`);
    await useWriteAheadLog(connection);
    // On macOS a plain fsync stops at the drive's cache.
    connection.exec("pragma fullfsync = on");
    // Otherwise what retention removes stays readable in the file's free pages.
    connection.exec("pragma secure_delete = on");
    const database = new SqliteDatabase(connection);
    await database.write(migrate(), { durable: true });
    return database;
  } catch (cause) {
    connection?.close();
    throw new CallsealError("store_unavailable", `Cannot open ${path}: ${messageOf(cause)}`, { cause });
  }
}
