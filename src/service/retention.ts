// Retention drops content and keeps each fact that stops a second effect: claims, rejections and counters.
// Marks and threads' budget totals stay too, because a thread can be resumed at any time.
import { cutChain } from "../audit/cut.js";
import { messageOf } from "../errors.js";
import { pruneWire } from "../store/schema/wire.js";
import { all, run, type SqlTask } from "../store/sql.js";
import { pruneActivity } from "./activity/rows.js";
import { pruneSharedArgs } from "./approvals/shared-args.js";
import type { Backing } from "./core.js";
import { pruneBudgets } from "./ledger/budgets.js";
import { pruneFindings } from "./ledger/marks.js";
import { pruneSeen } from "./ledger/seen.js";

type Logger = (
  entry:
    | { level: "info"; event: "pruned"; rows: number; before: string }
    | { level: "error"; event: "retention_failed"; error: string },
) => void;

const DAY_MS = 86_400_000;
const SWEEP_EVERY_MS = 3_600_000;
/** Small, because every other write waits for a step. */
const ROWS_A_STEP = 200;

/** Prunes a few rows from before `time`, and counts them. */
type Step = (time: number, limit: number) => SqlTask<number>;

function* dropResults(time: number): SqlTask<number> {
  const pruned = yield* all`update claims set result = null, parsed = null, args_id = null where call_key in (
    select call_key from claims where deadline < ${time} and (result is not null or parsed is not null)
    limit ${ROWS_A_STEP}) returning call_key`;
  return pruned.length;
}

/** The call's claim is what stops a second effect. */
function* dropUsedRequests(time: number): SqlTask<number> {
  const pruned = yield* all`delete from requests where id in (
    select id from requests where status = 'used' and expires_at < ${time}
      and call_key in (select call_key from claims where call_key = requests.call_key) limit ${ROWS_A_STEP}) returning id`;
  return pruned.length;
}

/** With no input hash, what is left can never be taken for a call's arguments. A delegation's request has none, and stays. */
function* dropArguments(time: number): SqlTask<number> {
  const rows = yield* all<{ id: string; intent: string }>`
    select id, intent from requests where expires_at < ${time} and input_hash <> '' limit ${ROWS_A_STEP}`;
  const why = JSON.stringify("Its arguments are no longer kept.");
  for (const { id, intent } of rows) {
    const emptied = JSON.stringify({ ...JSON.parse(intent), args: {} });
    yield* run`update requests set intent = ${emptied}, args_id = null, why = ${why}, origins = null, summary = null, reason = null, edit = null, changes = null, input_hash = '' where id = ${id}`;
  }
  return rows.length;
}

function* dropUsage(time: number): SqlTask<number> {
  const pruned = yield* all`delete from usage where (counter, at) in (
    select counter, at from usage where needed_until < ${time} limit ${ROWS_A_STEP}) returning at`;
  return pruned.length;
}

/** Each receipt holds its own copy of its grant. */
function* dropGrants(time: number): SqlTask<number> {
  const pruned = yield* all<{ id: string }>`delete from grants where id in (
    select id from grants where expires_at < ${time} limit ${ROWS_A_STEP}) returning id`;
  for (const { id } of pruned) yield* run`update requests set grant_document = null where id = ${id}`;
  return pruned.length;
}

function* dropExpired(time: number): SqlTask<number> {
  yield* pruneWire(time);
  yield* run`delete from overruns where lease_end < ${time}`;
  yield* run`delete from sessions where expires_at < ${time}`;
  yield* run`delete from spent_proofs where expires_at < ${time}`;
  return (yield* all`delete from invitations where expires_at < ${time} returning role`).length;
}

const STEPS: readonly Step[] = [
  dropResults,
  dropUsedRequests,
  dropArguments,
  dropUsage,
  dropGrants,
  pruneSeen,
  pruneFindings,
  pruneBudgets,
  dropExpired,
];

/** Only a chain's start can be cut, so its first record decides and the log is not scanned. */
function writersWithRecordsBefore(time: number): SqlTask<{ writer: string }[]> {
  return all`select writer from audit_heads h
    where (select at from audit_records where writer = h.writer order by seq limit 1) < ${time}`;
}

/** Sweeps now and then hourly, until it is closed. Replicas may sweep at the same time. */
export class Retention {
  readonly #backing: Backing;
  readonly #days: number | undefined;
  readonly #log: Logger;
  readonly #timer: NodeJS.Timeout;
  #sweeping: Promise<void>;
  #closed = false;

  constructor(backing: Backing, days: number | undefined, log: Logger) {
    this.#backing = backing;
    this.#days = days;
    this.#log = log;
    this.#sweeping = this.#sweep();
    this.#timer = setInterval(() => {
      this.#sweeping = this.#sweeping.then(() => this.#sweep());
    }, SWEEP_EVERY_MS).unref();
  }

  close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#timer);
    return this.#sweeping;
  }

  async #sweep(): Promise<void> {
    const { database, journal, signer } = this.#backing;
    if (!this.#days) {
      // Only the challenges that nobody answered go, and no call need wait for that.
      return journal
        .commit(() => pruneWire(0), { keys: ["wire challenges"] })
        .catch((error: unknown) => this.#report(error));
    }
    const time = Date.now() - this.#days * DAY_MS;
    const writers = await database
      .read(writersWithRecordsBefore(time))
      .catch((error: unknown) => this.#report(error));
    const cuts = (writers ?? []).map(
      ({ writer }): Step =>
        () =>
          cutChain(writer, time, signer),
    );
    let rows = 0;
    // The index goes last, or it could take in again what the cuts then remove.
    for (const step of [...STEPS, ...cuts, pruneSharedArgs, pruneActivity]) {
      while (!this.#closed) {
        const pruned = await journal
          .commit(() => step(time, ROWS_A_STEP))
          .catch((error: unknown) => this.#report(error));
        if (!pruned) break;
        rows += pruned;
      }
    }
    this.#log({ level: "info", event: "pruned", rows, before: new Date(time).toISOString() });
  }

  #report(error: unknown): undefined {
    this.#log({ level: "error", event: "retention_failed", error: messageOf(error) });
  }
}
