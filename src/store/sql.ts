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

export interface Database {
  read<Result>(work: SqlTask<Result>): Promise<Result>;
  /**
   * Runs `work` as one transaction, with no other writer active in any process.
   * A commit always survives a crash of the process. A durable one also survives a power cut.
   */
  write<Result>(work: SqlTask<Result>, options: { durable: boolean }): Promise<Result>;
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
