// What each thread and run has spent. A step is charged its worst case first, so a crash can only overcharge.
import { sha256 } from "#crypto";
import type { Log } from "../../audit/journal.js";
import { BUDGET_KINDS, type BudgetAmounts } from "../../policy/budget.js";
import { all, first, run, type SqlTask } from "../../store/sql.js";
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

function* findAccount(key: string): SqlTask<Account> {
  const row = yield* first<{
    account: string;
  }>`select account from budget_accounts where account_key = ${key}`;
  return row ? JSON.parse(row.account) : { key, spent: {} };
}

function* findAccounts(agent: string, thread: string, given?: string): SqlTask<Accounts & { runId: string }> {
  const ofThread = yield* findAccount(threadKey(agent, thread));
  const runId = given ?? ofThread.run ?? ofThread.key;
  return { thread: ofThread, run: yield* findAccount(keyOf(agent, runId)), runId };
}

function* charge(accounts: Accounts, amounts: BudgetAmounts, before: BudgetAmounts = {}): SqlTask {
  for (const account of [accounts.run, accounts.thread]) {
    for (const kind of BUDGET_KINDS) {
      const amount = amounts[kind];
      if (amount === undefined) continue;
      account.spent[kind] = Math.max(0, (account.spent[kind] ?? 0) - (before[kind] ?? 0)) + amount;
    }
    // A thread can be resumed at any time, so retention never takes its total.
    const at = account === accounts.run ? Date.now() : null;
    yield* run`insert into budget_accounts (account_key, account, at) values (${account.key}, ${JSON.stringify(account)}, ${at})
      on conflict (account_key) do update set account = excluded.account, at = excluded.at`;
  }
}

function* findStep(key: string): SqlTask<Step | undefined> {
  const row = yield* first<{ step: string }>`select step from budget_steps where step_key = ${key}`;
  return row && JSON.parse(row.step);
}

function* saveStep(key: string, thread: Account, step: Step, bill?: Bill): SqlTask {
  yield* run`insert into budget_steps (step_key, thread_key, step, bill, at)
    values (${key}, ${thread.key}, ${JSON.stringify(step)}, ${bill ? JSON.stringify(bill) : null}, ${Date.now()})
    on conflict (step_key) do update set step = excluded.step, bill = excluded.bill, at = excluded.at`;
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
  const accounts = yield* findAccounts(agent, thread);
  return fit(accounts, { limits: { thread: limits }, fixed: { toolCalls: 1, timeMs: 1 } }).shortfall;
}

function stopRun(agent: string, thread: string, account: Account, stop: Shortfall, log: Log): void {
  if (account.stop) return;
  account.stop = stop;
  const { kind: budget, ...figures } = stop;
  log({ kind: "budget_event", agent, thread, budget, ...figures });
}

export function* reserve(agent: string, reservation: Reservation, log: Log): SqlTask<Reserved> {
  const { thread, fixed, output, canWait } = reservation;
  const key = keyOf(agent, thread, reservation.id);
  const earlier = yield* findStep(key);
  if (earlier?.reserved) return earlier.reserved;
  const accounts = yield* findAccounts(agent, thread, reservation.run);
  if (accounts.run.stop) return { shortfall: accounts.run.stop };
  const reserved = fit(accounts, reservation);
  if (reserved.shortfall && canWait) return { shortfall: reserved.shortfall };
  const spent: BudgetAmounts = {};
  if (reserved.output !== undefined) {
    for (const kind of BUDGET_KINDS) {
      spent[kind] = (fixed[kind] ?? 0) + reserved.output * (output?.each[kind] ?? 0);
    }
    yield* saveStep(key, accounts.thread, { run: accounts.runId, spent, reserved });
  } else if (reserved.shortfall) stopRun(agent, thread, accounts.run, reserved.shortfall, log);
  accounts.thread.run = accounts.runId;
  yield* charge(accounts, spent);
  return reserved;
}

export function* settle(agent: string, settlements: readonly Settlement[], log: Log): SqlTask {
  for (const { id, thread, run: runId, spent, bill, stop } of settlements) {
    const key = keyOf(agent, thread, id);
    const step = yield* findStep(key);
    if (step?.settled) continue;
    const accounts = yield* findAccounts(agent, thread, step?.run ?? runId);
    if (stop) stopRun(agent, thread, accounts.run, stop, log);
    yield* charge(accounts, spent, step?.spent);
    yield* saveStep(key, accounts.thread, { run: accounts.runId, spent, settled: true }, bill);
  }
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
