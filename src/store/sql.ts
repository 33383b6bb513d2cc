// A unit of work is a generator that yields statements and is handed their rows. SQLite runs one without
// ever yielding to the event loop, so no lock is held across an `await` and a flush can run at exit.

export type Value = string | number | null;

export interface Statement {
  /** The text around the parameters. Drivers cache prepared statements on this array's identity. */
  text: readonly string[];
  parameters: readonly Value[];
  /** Set when nobody reads the rows, so that a driver may send the next statement without waiting. */
  rowsUnread?: true;
}

export type SqlTask<Result = void> = Generator<Statement, Result, unknown[]>;

export interface Listener {
  /** A transaction that called `notify` with this has ended. */
  heard(payload: string): void;
  /** Notifications are arriving from now on, and earlier ones may have been lost. */
  missed(): void;
}

export interface Listening {
  /** Whether other processes' notifications arrive at present. */
  readonly hearsAll: boolean;
  close(): void;
}

export interface Database {
  read<Result>(work: SqlTask<Result>): Promise<Result>;
  /**
   * Runs `work` as one transaction, with no other writer active in any process.
   * A commit always survives a crash of the process. A durable one also survives a power cut.
   */
  write<Result>(work: SqlTask<Result>, options: { durable: boolean }): Promise<Result>;
  /** It never keeps the process alive. */
  listen(listener: Listener): Listening;
  close(): Promise<void>;
}

export function* all<Row>(text: readonly string[], ...parameters: Value[]): SqlTask<Row[]> {
  return (yield { text, parameters }) as Row[];
}

export function* first<Row>(text: readonly string[], ...parameters: Value[]): SqlTask<Row | undefined> {
  return (yield { text, parameters })[0] as Row | undefined;
}

export function* run(text: readonly string[], ...parameters: Value[]): SqlTask {
  yield { text, parameters, rowsUnread: true };
}

export const CHANNEL = "callseal";
export const NOTIFY: readonly string[] = [`select pg_notify('${CHANNEL}', `, ")"];

/** On PostgreSQL the commit then takes a lock on the whole server, so this is only for what a person does. */
export function notify(payload: string): SqlTask {
  return run(NOTIFY, payload);
}
