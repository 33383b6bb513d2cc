// What each thread and run has spent. A step is charged its worst case first, so a crash can only overcharge.
import { sha256 } from "#crypto";
import type { Hold, Log } from "../../audit/journal.js";
import { BUDGET_KINDS, type BudgetAmounts } from "../../policy/budget.js";
import { overRows } from "../../store/rows.js";
import { all, run, type SqlTask, together, type Value } from "../../store/sql.js";
import type { Bill, Reservation, Reserved, Settlement, Shortfall } from "../shapes.js";
import { threadKey } from "./marks.js";

export type { Bill, Reservation, Reserved, Settlement, Shortfall };

interface Account {
  key: string;
  spent: BudgetAmounts;
  /** Of a thread: its latest run. */
  run?: string;
  /** Of a run: what ended it. */
  stop?: Shortfall;
}
type Accounts = Record<Shortfall["scope"], Account>;

interface Step {
  run: string;
  spent: BudgetAmounts;
  reserved?: Reserved;
  settled?: true;
}

const keyOf = (...names: string[]): string => sha256(JSON.stringify(names));

type Named = Pick<Settlement, "id" | "thread" | "run">;

/** The keys of the accounts that the steps name. A step may still turn out to belong to an earlier run. */
export function keysOfSteps(agent: string, steps: readonly Omit<Named, "id">[]): string[] {
  return steps.flatMap(({ thread, run }) => [
    threadKey(agent, thread),
    ...(run === undefined ? [] : [keyOf(agent, run)]),
  ]);
}

const selectAccounts = overRows<{ account: string | null; key: string }>(
  `with wanted (key) as (values ...)
    select key, (select account from budget_accounts where account_key = wanted.key) as account from wanted`,
);
const selectSteps = overRows<{ step: string | null; key: string }>(
  `with wanted (key) as (values ...)
    select key, (select step from budget_steps where step_key = wanted.key) as step from wanted`,
);
const upsertAccounts = overRows(`insert into budget_accounts (account_key, account, at) values ...
  on conflict (account_key) do update set account = excluded.account, at = excluded.at`);
const upsertSteps = overRows(`insert into budget_steps (step_key, thread_key, step, bill, at) values ...
  on conflict (step_key) do update set step = excluded.step, bill = excluded.bill, at = excluded.at`);

/** The accounts and steps that one change works on. It reads them at the start, and writes them at the end. */
class Books {
  readonly #agent: string;
  readonly #accounts = new Map<string, Account>();
  readonly #steps = new Map<string, Step>();
  /** Each with its time for retention. */
  readonly #charged = new Map<Account, number | null>();
  readonly #stepRows = new Map<string, Value[]>();
  readonly #keys = new Map<Named, { step: string; thread: string }>();

  constructor(agent: string) {
    this.#agent = agent;
  }

  *open(named: readonly Named[], hold: Hold): SqlTask {
    const [steps] = yield* together([
      selectSteps(named.map((each) => [this.#keysOf(each).step])),
      this.#load(keysOfSteps(this.#agent, named)),
    ]);
    for (const { key, step } of steps) if (step) this.#steps.set(key, JSON.parse(step));
    const runs = named.map((each) => ({ own: this.#keysOf(each).thread, id: this.#runOf(each) }));
    // A thread that has had no run counts as one, which no other thread shares.
    hold(runs.filter(({ own, id }) => id !== own).map(({ id }) => keyOf(this.#agent, id)));
    yield* this.#load(runs.map(({ id }) => keyOf(this.#agent, id)));
  }

  step(named: Named): Step | undefined {
    return this.#steps.get(this.#keysOf(named).step);
  }

  accounts(named: Named): Accounts & { runId: string } {
    const runId = this.#runOf(named);
    const [thread, run] = [this.#keysOf(named).thread, keyOf(this.#agent, runId)];
    return { thread: this.#accounts.get(thread) as Account, run: this.#accounts.get(run) as Account, runId };
  }

  charge(accounts: Accounts, amounts: BudgetAmounts, before: BudgetAmounts = {}): void {
    for (const account of new Set([accounts.run, accounts.thread])) {
      for (const kind of BUDGET_KINDS) {
        const amount = amounts[kind];
        if (amount === undefined) continue;
        account.spent[kind] = Math.max(0, (account.spent[kind] ?? 0) - (before[kind] ?? 0)) + amount;
      }
      // A thread can be resumed at any time, so retention never takes its total.
      this.#charged.set(account, account === accounts.thread ? null : Date.now());
    }
  }

  setStep(named: Named, step: Step, bill?: Bill): void {
    const { step: key, thread } = this.#keysOf(named);
    this.#steps.set(key, step);
    this.#stepRows.set(key, [
      key,
      thread,
      JSON.stringify(step),
      bill ? JSON.stringify(bill) : null,
      Date.now(),
    ]);
  }

  *save(): SqlTask {
    yield* upsertAccounts(
      Array.from(this.#charged, ([account, at]) => [account.key, JSON.stringify(account), at]),
    );
    yield* upsertSteps([...this.#stepRows.values()]);
  }

  /** Hashed once for each step. */
  #keysOf(named: Named): { step: string; thread: string } {
    const { thread, id } = named;
    const keys = this.#keys.get(named) ?? {
      step: keyOf(this.#agent, thread, id),
      thread: threadKey(this.#agent, thread),
    };
    this.#keys.set(named, keys);
    return keys;
  }

  #runOf(named: Named): string {
    const key = this.#keysOf(named).thread;
    const step = this.step(named);
    return (step?.reserved && step.run) ?? named.run ?? this.#accounts.get(key)?.run ?? key;
  }

  *#load(keys: readonly string[]): SqlTask {
    const wanted = [...new Set(keys)].filter((key) => !this.#accounts.has(key));
    for (const { key, account } of yield* selectAccounts(wanted.map((key) => [key])))
      this.#accounts.set(key, account ? JSON.parse(account) : { key, spent: {} });
  }
}

/** The most output that every limit has room for, and the limit that is tightest. */
function fit(
  accounts: Accounts,
  { limits, fixed, output }: Pick<Reservation, "limits" | "fixed" | "output">,
): Reserved {
  let fitted: Reserved & { output: number } = { output: output?.most ?? 0 };
  for (const scope of ["thread", "run"] as const) {
    for (const kind of BUDGET_KINDS) {
      const [limit, needed, each] = [limits[scope]?.[kind], fixed[kind], output?.each[kind] ?? 0];
      if (limit === undefined || needed === undefined) continue;
      const spent = accounts[scope].spent[kind] ?? 0;
      const [left, shortfall] = [limit - spent - needed, { scope, kind, limit, spent }];
      if (left < each) return { shortfall };
      if (left < each * fitted.output) fitted = { output: Math.floor(left / each), shortfall };
    }
  }
  return fitted;
}

/** What a thread's own budget lacks for one more tool call, if anything. */
export function* shortfallOfCall(
  agent: string,
  thread: string,
  limits: BudgetAmounts,
): SqlTask<Shortfall | undefined> {
  const [books, next] = [new Books(agent), { id: "", thread }];
  yield* books.open([next], () => {});
  return fit(books.accounts(next), { limits: { thread: limits }, fixed: { toolCalls: 1, timeMs: 1 } })
    .shortfall;
}

function stopRun(agent: string, thread: string, account: Account, stop: Shortfall, log: Log): void {
  if (account.stop) return;
  account.stop = stop;
  const { kind: budget, ...figures } = stop;
  log({ kind: "budget_event", agent, thread, budget, ...figures });
}

export function* reserve(agent: string, reservation: Reservation, log: Log, hold: Hold): SqlTask<Reserved> {
  const { thread, fixed, output, canWait } = reservation;
  const books = new Books(agent);
  yield* books.open([reservation], hold);
  const earlier = books.step(reservation);
  if (earlier?.reserved) return earlier.reserved;
  const accounts = books.accounts(reservation);
  if (accounts.run.stop) return { shortfall: accounts.run.stop };
  const reserved = fit(accounts, reservation);
  if (reserved.shortfall && canWait) return { shortfall: reserved.shortfall };
  const spent: BudgetAmounts = {};
  if (reserved.output !== undefined) {
    for (const kind of BUDGET_KINDS) {
      spent[kind] = (fixed[kind] ?? 0) + reserved.output * (output?.each[kind] ?? 0);
    }
    books.setStep(reservation, { run: accounts.runId, spent, reserved });
  } else if (reserved.shortfall) stopRun(agent, thread, accounts.run, reserved.shortfall, log);
  accounts.thread.run = accounts.runId;
  books.charge(accounts, spent);
  yield* books.save();
  return reserved;
}

export function* settle(agent: string, settlements: readonly Settlement[], log: Log, hold: Hold): SqlTask {
  const books = new Books(agent);
  yield* books.open(settlements, hold);
  for (const settlement of settlements) {
    const { thread, spent, bill, stop } = settlement;
    const step = books.step(settlement);
    if (step?.settled) continue;
    const accounts = books.accounts(settlement);
    if (stop) stopRun(agent, thread, accounts.run, stop, log);
    books.charge(accounts, spent, step?.spent);
    books.setStep(settlement, { run: accounts.runId, spent, settled: true }, bill);
  }
  yield* books.save();
}

export function* billsOf(agent: string, thread: string): SqlTask<Bill[]> {
  const rows = yield* all<{ bill: string }>`
    select bill from budget_steps where thread_key = ${threadKey(agent, thread)} and bill is not null`;
  return rows.map(({ bill }) => JSON.parse(bill));
}

/** Drops old steps and the accounts of old runs, and counts them. Each thread's total stays. */
export function* pruneBudgets(time: number, limit: number): SqlTask<number> {
  const steps = yield* all<{ step_key: string; step: string }>`
    select step_key, step from budget_steps where at < ${time} limit ${limit}`;
  for (const { step_key: key, step } of steps) {
    // A step with no time was read from a reply in the thread's messages. It is read again at the next call.
    if ((JSON.parse(step) as Step).spent.timeMs === undefined)
      yield* run`update budget_steps set step = '{"settled":true}', bill = null, at = null where step_key = ${key}`;
    else yield* run`delete from budget_steps where step_key = ${key}`;
  }
  const runs = yield* all`delete from budget_accounts where account_key in (
    select account_key from budget_accounts where at < ${time} limit ${limit}) returning at`;
  return steps.length + runs.length;
}
