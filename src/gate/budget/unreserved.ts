// Requests that the gate did not send, and learns of from their replies. They can only be charged afterwards.
import { randomUUID } from "node:crypto";
import type { Shortfall } from "../../service/ledger/budgets.js";
import { amountsOf, billOf, NOTHING, requirePrices } from "./charges.js";
import type { Account } from "./meter.js";
import type { Usage } from "./prices.js";

export interface PastRequest {
  /** The same for every sight of it, so that it is charged once. */
  id: string;
  model: string;
  usage: Usage;
  /** The reply gave no usage, and this is the most that it can have been. It stays out of the report. */
  isBound: boolean;
  fromEarlierRun: boolean;
}

function charge({ meter, thread, run }: Account, request: PastRequest): void {
  const { id, model, usage, isBound, fromEarlierRun } = request;
  if (isBound && !meter.limitsUsage) return;
  requirePrices(meter, model);
  const now = Date.now();
  meter.settle({
    id,
    thread,
    // With no run named, the store takes the last one that it saw.
    run: fromEarlierRun ? undefined : run,
    spent: amountsOf(meter.budget, model, usage, fromEarlierRun ? undefined : now),
    bill: isBound ? undefined : billOf(meter.budget, model, usage, now),
  });
}

/** A step that needs nothing finds no room only past a limit. That ends the run, so its calls are refused. */
function overdraft({ meter, thread, run }: Account): Promise<Shortfall | undefined> {
  return meter.lines.join(
    thread,
    (canWait) => meter.reserve({ id: randomUUID(), thread, run, fixed: NOTHING, canWait }),
    async ({ shortfall }) => shortfall,
  );
}

/** Gives the budget that is now overdrawn, if any. */
export async function chargePast(
  accounts: readonly Account[],
  requests: readonly PastRequest[],
): Promise<Shortfall | undefined> {
  let first: Shortfall | undefined;
  for (const account of accounts) {
    for (const request of requests) charge(account, request);
    const shortfall = account.meter.limitsUsage ? await overdraft(account) : undefined;
    first ??= shortfall;
  }
  return first;
}
