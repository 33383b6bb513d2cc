// One seal's budget: whose account a step is charged to, and the way to the store that holds the accounts.
import { randomUUID } from "node:crypto";
import type { Budget, BudgetAmounts } from "../../policy/budget.js";
import type { Authority, CallName } from "../../protocol/authority.js";
import { withAuthority } from "../../service/in-flight.js";
import type { Reservation, Reserved, Settlement, Shortfall } from "../../service/ledger/budgets.js";
import { Lines } from "./lines.js";
import { type CostReport, reportOf } from "./report.js";

const FLUSH_DELAY_MS = 100;
const BATCH_SIZE = 500;
const MAX_UNWRITTEN = 100_000;

export interface Account {
  meter: Meter;
  thread: string;
  run: string | undefined;
}

/** A subagent is an agent inside a tool. It spends from that tool's accounts, whatever its own config says. */
export interface ToolSpending {
  accounts: Account[];
  hasSubagent: boolean;
}

/** A model request or a tool call. */
export interface Spender {
  thread: string;
  run: string | undefined;
  /** The tool that it is inside. */
  caller: { spending: ToolSpending } | undefined;
}

export class Meter {
  readonly budget: Budget;
  readonly limitsUsage: boolean;
  readonly isLimited: boolean;
  readonly lines = new Lines();
  readonly #authority: () => Promise<Authority>;
  readonly #unwritten: Settlement[] = [];
  #timer: NodeJS.Timeout | undefined;
  #writing: Promise<void> = Promise.resolve();

  constructor(budget: Budget, authority: () => Promise<Authority>) {
    this.budget = budget;
    this.#authority = authority;
    this.limitsUsage = this.limits("cny", "usd", "tokens");
    this.isLimited = this.limitsUsage || this.limits("toolCalls", "timeMs");
  }

  limits(...kinds: (keyof BudgetAmounts)[]): boolean {
    const { run, thread } = this.budget;
    return kinds.some((kind) => (run?.[kind] ?? thread?.[kind]) !== undefined);
  }

  /** One for each seal that the present step runs under, the outermost first. */
  accounts({ thread, run, caller }: Spender): Account[] {
    if (caller) caller.spending.hasSubagent = true;
    const inherited = caller?.spending.accounts ?? [];
    if (inherited.some(({ meter }) => meter === this)) return inherited;
    return [...inherited, { meter: this, thread, run: this.isLimited ? run : undefined }];
  }

  async reserve(step: Omit<Reservation, "limits">): Promise<Reserved> {
    // What is not yet written would be missing from the totals.
    await this.flush();
    const { run, thread } = this.budget;
    return withAuthority(this.#authority, (authority) =>
      authority.reserve({ ...step, limits: { run, thread } }),
    );
  }

  /** Joins the next write, so it costs the step nothing. */
  settle(settlement: Settlement): void {
    if (this.#unwritten.length < MAX_UNWRITTEN) this.#unwritten.push(settlement);
    // The timer holds the process open, so a script that just ends still has its costs written.
    this.#timer ??= setTimeout(() => this.flush().catch(() => {}), FLUSH_DELAY_MS);
  }

  flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const write = async (): Promise<void> => {
      while (this.#unwritten.length > 0) {
        const batch = this.#unwritten.slice(0, BATCH_SIZE);
        await withAuthority(this.#authority, (authority) => authority.settle(batch));
        this.#unwritten.splice(0, batch.length);
      }
    };
    this.#writing = this.#writing.then(write, write);
    return this.#writing;
  }

  /** Counts a call once, however often it arrives. Gives the budget that has no room for it, if any. */
  async countCall(call: CallName & Spender): Promise<Shortfall | undefined> {
    for (const { meter, thread, run } of this.accounts(call)) {
      if (!meter.isLimited) continue;
      const id = JSON.stringify([call.thread, call.task, call.tool]);
      const { shortfall } = await meter.reserve({ id, thread, run, fixed: { toolCalls: 1, timeMs: 1 } });
      if (shortfall) return shortfall;
    }
    return undefined;
  }

  /** A subagent's steps are timed in place of its tool, so its waits for a person do not count. */
  timeCall<Result>(call: Spender, work: (spending: ToolSpending) => Promise<Result>): Promise<Result> {
    const spending = { accounts: this.accounts(call), hasSubagent: false };
    const timed = spending.accounts.filter(({ meter }) => meter.limits("timeMs"));
    if (timed.length === 0) return work(spending);
    const start = performance.now();
    return work(spending).finally(() => {
      for (const { meter, thread, run } of spending.hasSubagent ? [] : timed) {
        meter.settle({ id: randomUUID(), thread, run, spent: { timeMs: performance.now() - start } });
      }
    });
  }

  async cost(thread: string): Promise<CostReport> {
    await this.flush();
    return reportOf(await withAuthority(this.#authority, (authority) => authority.bills(thread)));
  }
}
