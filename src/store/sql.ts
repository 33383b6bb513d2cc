// A unit of work is a generator that yields statements and is handed their rows. SQLite runs one without
// ever yielding to the event loop, so no lock is held across an `await` and a flush can run at exit.

export type Value = string | number | null;

export interface Statement {
  /** The text around the parameters. Drivers cache prepared statements on this array's identity. */
  text: readonly string[];
  parameters: readonly Value[];
  /** Set when nobody reads the rows, so that a driver may send the next statement without waiting. */
  rowsUnread?: true;
  /** Set by `runAtCommit`. */
  atCommit?: true;
}

/** A list of statements goes in one round trip, and is answered with the rows of each. */
export type SqlTask<Result = void> = Generator<Statement | Statement[], Result, unknown[]>;

export interface WriteOptions {
  /** A commit always survives a crash of the process. A durable one also survives a power cut. */
  durable: boolean;
  /**
   * Names all that the work changes, and all that it reads which other work with keys may change. It then runs beside
   * work that shares no key with it, and its code up to the first rows may run before it has its locks.
   * Work with no `keys` runs with no other writer active in any process.
   */
  keys?: readonly string[];
}

/** PostgreSQL keeps all sessions' locks in one table, which has room for some thousands. Work with more runs alone. */
export const MAX_KEYS = 256;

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
  /** Runs `work` as one transaction. */
  write<Result>(work: SqlTask<Result>, options: WriteOptions): Promise<Result>;
  /** False where there is one writer at a time, whatever its keys. */
  readonly locksByKey: boolean;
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

/**
 * For a row that transactions share with no key. A driver may keep the statement for the commit, so that the row is
 * locked for no round trip, and may run equal statements only once.
 */
export function* runAtCommit(text: readonly string[], ...parameters: Value[]): SqlTask {
  yield { text, parameters, rowsUnread: true, atCommit: true };
}

type Results<Tasks> = {
  -readonly [At in keyof Tasks]: Tasks[At] extends SqlTask<infer Result> ? Result : never;
};

/** Runs tasks in lockstep, so that they share round trips. None may change what another reads. */
export function together<const Tasks extends readonly SqlTask<unknown>[]>(
  tasks: Tasks,
): SqlTask<Results<Tasks>> {
  return inLockstep(tasks) as SqlTask<Results<Tasks>>;
}

function* inLockstep(tasks: readonly SqlTask<unknown>[]): SqlTask<unknown> {
  if (tasks.length === 1) return [yield* tasks[0] as SqlTask<unknown>];
  const results: unknown[] = tasks.map(() => undefined);
  for (let running = tasks.map((task, index) => ({ task, index, rows: [] as unknown[] })); ; ) {
    const asked: Statement[] = [];
    const waiting: { task: SqlTask<unknown>; index: number; start: number; end?: number }[] = [];
    for (const { task, index, rows } of running) {
      let step = task.next(rows);
      while (!step.done && !Array.isArray(step.value) && step.value.rowsUnread)
        step = task.next(yield step.value);
      const start = asked.length;
      if (step.done) results[index] = step.value;
      else if (Array.isArray(step.value)) {
        for (const statement of step.value) asked.push(statement);
        waiting.push({ task, index, start, end: asked.length });
      } else {
        asked.push(step.value);
        waiting.push({ task, index, start });
      }
    }
    if (waiting.length === 0) return results;
    const replies = (yield asked) as unknown[][];
    running = waiting.map(({ task, index, start, end }) => ({
      task,
      index,
      rows: end === undefined ? (replies[start] ?? []) : replies.slice(start, end),
    }));
  }
}

export const CHANNEL = "callseal";
export const NOTIFY: readonly string[] = [`select pg_notify('${CHANNEL}', `, ")"];

/** On PostgreSQL the commit then takes a lock on the whole server, so this is only for what a person does. */
export function notify(payload: string): SqlTask {
  return run(NOTIFY, payload);
}
