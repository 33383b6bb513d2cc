// One request to a model: reserve its worst case, send it with its output capped, then settle.
import { randomUUID } from "node:crypto";
import type { BudgetAmounts } from "../policy/budget.js";
import type { Reservation, Reserved, Shortfall } from "../service/budgets.js";
import { amountsOf, billOf, NOTHING, requirePrices } from "./charges.js";
import type { Account } from "./meter.js";
import { NO_USAGE, type Usage } from "./prices.js";

export interface Sent<Reply> {
  reply?: Reply;
  usage?: Usage;
  /** The model says that it ran out of room. One that retries by itself does so below its cap. */
  hitLimit?: boolean;
  /** Without a reply, nothing was sent. With one, the budget cut it off. */
  stop?: Shortfall;
}

export interface ModelRequest<Reply> {
  model: string;
  /** The most tokens that could go in, and come out. */
  worstCase(): { input: number; output: number };
  send(maxOutput: number | undefined): Promise<Sent<Reply>>;
}

function needsOf(
  { meter }: Account,
  request: ModelRequest<unknown>,
  cap = Infinity,
): Pick<Reservation, "fixed" | "output"> {
  if (!meter.limitsUsage) return { fixed: { timeMs: 1 } };
  requirePrices(meter, request.model);
  const { input, output } = request.worstCase();
  const atPeak = (usage: Partial<Usage>): BudgetAmounts =>
    amountsOf(meter.budget, request.model, { ...NO_USAGE, ...usage });
  return {
    fixed: { ...atPeak({ cacheMiss: input }), timeMs: 1 },
    output: { each: atPeak({ output: 1 }), most: Math.min(output, cap) },
  };
}

/** A provider that answers with an error status has generated nothing. After any other failure, it may have. */
function costsNothing(error: unknown): boolean {
  return error instanceof Error && (Number(Object(error).status) >= 400 || costsNothing(error.cause));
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
  // A kind that is left out stays charged at its worst case.
  let spent: BudgetAmounts = {};
  try {
    sent = await send();
    if (sent.stop && !sent.reply) spent = NOTHING;
    return sent;
  } catch (error) {
    if (costsNothing(error)) spent = NOTHING;
    throw error;
  } finally {
    const { usage, stop } = sent;
    if (usage) spent = amountsOf(meter.budget, model, usage, at);
    const bill = usage && billOf(meter.budget, model, usage, at);
    if (bill || meter.isLimited) {
      spent = { ...spent, timeMs: performance.now() - start };
      meter.settle({ id, thread, run, spent, bill, stop: meter.isLimited ? stop : undefined });
    }
    // The next step may be in another process. If this fails, the next reservation tries again or refuses.
    if (meter.isLimited) await meter.flush().catch(() => {});
  }
}

/** Sends the request if each of `accounts` has room for it. */
export function spend<Reply>(
  [account, ...inner]: readonly Account[],
  request: ModelRequest<Reply>,
  cap?: number,
): Promise<Sent<Reply>> {
  if (!account) return request.send(cap);
  const { meter, thread, run } = account;
  const id = randomUUID();
  if (!meter.isLimited) return sendAndSettle(account, id, request.model, () => spend(inner, request, cap));
  const needs = needsOf(account, request, cap);

  async function send({ output, shortfall }: Reserved): Promise<Sent<Reply>> {
    if (output === undefined) return { stop: shortfall };
    return sendAndSettle(account as Account, id, request.model, async () => {
      const sent = await spend(inner, request, needs.output ? output : cap);
      const wasCut = shortfall && (sent.hitLimit || (sent.usage && sent.usage.output >= output));
      return wasCut ? { ...sent, stop: shortfall } : sent;
    });
  }
  return meter.lines.join(thread, (canWait) => meter.reserve({ id, thread, run, ...needs, canWait }), send);
}
