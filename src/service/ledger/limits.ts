// Each usage row holds a counter's running total, so the sum over any window is two index lookups.
import { sha256 } from "#crypto";
import type { Charge } from "../../policy/index.js";
import { first, run, type SqlTask } from "../../store/sql.js";
import type { Denial } from "../shapes.js";

const DECIMALS = 18;

interface Usage {
  counter: string;
  at: number;
  total: bigint;
}

export interface Charged extends Usage {
  /** The counter's row before this one. It is a window's starting point until this one has left the window. */
  superseded?: { at: number; neededUntil: number };
}

/** The number as it is written, in units of 1e-18 and rounded up, so that 0.1 + 0.2 fits a limit of 0.3. */
function exact(amount: number): bigint {
  const [mantissa = "0", exponent = "0"] = amount.toExponential().split("e");
  const digits = mantissa.replace(".", "");
  const shift = DECIMALS + Number(exponent) - (digits.length - 1);
  const scale = 10n ** BigInt(Math.abs(shift));
  return shift >= 0 ? BigInt(digits) * scale : (BigInt(digits) + scale - 1n) / scale;
}

function* usageAt(counter: string, time: number): SqlTask<Usage> {
  const row = yield* first<{ at: number; total: string }>`
    select at, total from usage where counter = ${counter} and at <= ${time} order by at desc limit 1`;
  return { counter, at: row?.at ?? 0, total: BigInt(row?.total ?? 0) };
}

/** What the counters would be after the charges, or the denial for the first limit that they would pass. */
export function* afterCharges(
  { agent, thread }: { agent: string; thread: string },
  charges: readonly Charge[],
): SqlTask<Charged[] | Denial> {
  const now = Date.now();
  const updated: Charged[] = [];
  for (const charge of charges) {
    const counter = sha256(JSON.stringify([agent, charge.perThread ? thread : null, charge.counter]));
    const latest = yield* usageAt(counter, Number.MAX_SAFE_INTEGER);
    const expired = charge.windowMs ? (yield* usageAt(counter, now - charge.windowMs)).total : 0n;
    const total = latest.total + exact(charge.amount);
    if (total - expired > exact(charge.max)) {
      const used = Number(`${latest.total - expired}e-${DECIMALS}`);
      // Any other counter holds what other people did.
      const told = charge.perThread || charge.perUser ? `: ${used} of ${charge.max} is used` : "";
      const message = `This call would pass the limit of ${charge.label}${told}.`;
      return { status: "denied", code: "limit_exceeded", message };
    }
    // Never before the last row, so that a clock set back cannot hide a charge.
    const at = charge.windowMs ? Math.max(now, latest.at) : 0;
    const superseded =
      at > latest.at ? { at: latest.at, neededUntil: at + Number(charge.windowMs) } : undefined;
    updated.push({ counter, at, total, superseded });
  }
  return updated;
}

export function* saveUsage(usage: readonly Charged[]): SqlTask {
  for (const { counter, at, total, superseded } of usage) {
    if (superseded) {
      yield* run`update usage set needed_until = ${superseded.neededUntil} where counter = ${counter} and at = ${superseded.at}`;
    }
    yield* run`insert into usage (counter, at, total) values (${counter}, ${at}, ${String(total)})
      on conflict (counter, at) do update set total = excluded.total`;
  }
}
