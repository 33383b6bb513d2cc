// One request to a model: reserve its worst case, send it with its output capped, then settle.
import { randomUUID } from "node:crypto";
import type { BudgetAmounts } from "../../policy/budget.js";
import type { Reservation, Reserved, Shortfall } from "../../service/ledger/budgets.js";
import { amountsOf, billOf, requirePrices } from "./charges.js";
import { inTime, timeBudgetOf } from "./deadline.js";
import { usageDespite } from "./failures.js";
import type { Account } from "./meter.js";
import { NO_USAGE, tokensOf, type Usage } from "./prices.js";

export interface Sent<Reply> {
  reply?: Reply;
  usage?: Usage;
  /** The model says that it ran out of room. One that retries by itself does so below its cap. */
  hitLimit?: boolean;
  /** The budget that kept the request back, or cut it off. */
  stop?: Shortfall;
}

export interface Bounds {
  maxOutput?: number;
  /** Fires when a time budget runs out. */
  signal?: AbortSignal;
}

export interface ModelRequest<Reply> {
  model: string;
  /** The most tokens that could go in, and come out. `leastOutput` is the lowest cap that the provider accepts. */
  worstCase(): { input: number; output: number; leastOutput?: number };
  send(bounds: Bounds): Promise<Sent<Reply>>;
}

function needsOf(
  { meter }: Account,
  request: ModelRequest<unknown>,
  cap = Infinity,
): Pick<Reservation, "fixed" | "output"> & { floor: number } {
  if (!meter.limitsUsage) return { fixed: { timeMs: 1 }, floor: 0 };
  requirePrices(meter, request.model);
  const { input, output, leastOutput = 1 } = request.worstCase();
  // A reservation grants one token of output or more, on top of these.
  const floor = leastOutput - 1;
  const atPeak = (usage: Partial<Usage>): BudgetAmounts =>
    amountsOf(meter.budget, request.model, { ...NO_USAGE, ...usage });
  return {
    fixed: { ...atPeak({ cacheMiss: input, output: floor }), timeMs: 1 },
    output: { each: atPeak({ output: 1 }), most: Math.min(output, cap) - floor },
    floor,
  };
}

async function sendAndSettle<Reply>(
  account: Account,
  id: string,
  model: string,
  send: () => Promise<Sent<Reply>>,
): Promise<Sent<Reply>> {
  const { meter, thread, run } = account;
  const [at, start] = [Date.now(), performance.now()];
  let sent: Sent<Reply> = {};
  try {
    sent = await send();
    return sent;
  } catch (error) {
    sent = { usage: usageDespite(error) };
    throw error;
  } finally {
    const { usage, stop } = sent;
    const bill = usage && tokensOf(usage) > 0 ? billOf(meter.budget, model, usage, at) : undefined;
    if (bill || meter.isLimited) {
      // With no usage, tokens and money stay charged at their worst case.
      const spent = {
        ...(usage && amountsOf(meter.budget, model, usage, at)),
        timeMs: performance.now() - start,
      };
      meter.settle({ id, thread, run, spent, bill, stop: meter.isLimited ? stop : undefined });
    }
    // The next step may be in another process. If this fails, the next reservation tries again or refuses.
    if (meter.isLimited) await meter.flush().catch(() => {});
  }
}

/** Sends the request if each of `accounts` has room for it, within the bounds that outer accounts have set. */
export function spend<Reply>(
  [account, ...inner]: readonly Account[],
  request: ModelRequest<Reply>,
  bounds: Bounds = {},
): Promise<Sent<Reply>> {
  if (!account) return request.send(bounds);
  const { meter, thread, run } = account;
  const id = randomUUID();
  if (!meter.isLimited) return sendAndSettle(account, id, request.model, () => spend(inner, request, bounds));
  const { floor, ...needs } = needsOf(account, request, bounds.maxOutput);

  const send = async ({ output, shortfall }: Reserved): Promise<Sent<Reply>> => {
    if (output === undefined) return { stop: shortfall, usage: NO_USAGE };
    const maxOutput = needs.output ? output + floor : bounds.maxOutput;
    const time = await timeBudgetOf(account);
    return sendAndSettle(account, id, request.model, async () => {
      const sent: Sent<Reply> = await inTime(time, bounds.signal, (signal) =>
        spend(inner, request, { maxOutput, signal }),
      );
      const wasCut = shortfall && (sent.hitLimit || (sent.usage && sent.usage.output >= output + floor));
      return wasCut ? { ...sent, stop: shortfall } : sent;
    });
  };
  return meter.lines.join(thread, (canWait) => meter.reserve({ id, thread, run, ...needs, canWait }), send);
}
