// Each usage row holds a counter's running total, so the sum over any window is two index lookups.
import { sha256 } from "#crypto";
import type { Charge } from "../../policy/index.js";
import { overRows } from "../../store/rows.js";
import { run, type SqlTask } from "../../store/sql.js";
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

/** A charge, with the key of its counter. */
export interface KeyedCharge extends Charge {
  key: string;
}

export function withKeys(
  { agent, thread }: { agent: string; thread: string },
  charges: readonly Charge[],
): KeyedCharge[] {
  return charges.map((charge) => ({
    ...charge,
    key: sha256(JSON.stringify([agent, charge.perThread ? thread : null, charge.counter])),
  }));
}

/** The number as it is written, in units of 1e-18 and rounded up, so that 0.1 + 0.2 fits a limit of 0.3. */
function exact(amount: number): bigint {
  const [mantissa = "0", exponent = "0"] = amount.toExponential().split("e");
  const digits = mantissa.replace(".", "");
  const shift = DECIMALS + Number(exponent) - (digits.length - 1);
  const scale = 10n ** BigInt(Math.abs(shift));
  return shift >= 0 ? BigInt(digits) * scale : (BigInt(digits) + scale - 1n) / scale;
}

const selectUsage = overRows<{
  name: string;
  counter: string;
  at: number | null;
  total: string | null;
  expired: string | null;
}>(
  `with wanted (name, counter, since) as (values ...) select name, counter,
    (select at from usage where counter = wanted.counter order by at desc limit 1) as at,
    (select total from usage where counter = wanted.counter order by at desc limit 1) as total,
    (select total from usage where counter = wanted.counter and at <= cast(wanted.since as bigint)
      order by at desc limit 1) as expired from wanted`,
);

const upsertUsage = overRows(`insert into usage (counter, at, total) values ...
  on conflict (counter, at) do update set total = excluded.total`);

const windowOf = ({ key, windowMs }: KeyedCharge): string => `${key} ${windowMs}`;

/** The counters as one transaction sees them. Each is read once and written once, however many calls charge it. */
export class Counters {
  readonly #latest = new Map<string, Charged>();
  /** By window, the total of the charges that have left it. */
  readonly #expired = new Map<string, bigint>();
  readonly #changed = new Set<string>();
  #chargedAt: number | undefined;

  *load(charges: readonly KeyedCharge[]): SqlTask {
    const wanted = new Map(charges.map((charge) => [windowOf(charge), charge]));
    const rows = [...wanted]
      .filter(([name]) => !this.#expired.has(name))
      .map(([name, { key, windowMs }]) => [name, key, windowMs ? Math.floor(Date.now() - windowMs) : -1]);
    for (const { name, counter, at, total, expired } of yield* selectUsage(rows)) {
      this.#expired.set(name, BigInt(expired ?? 0));
      if (!this.#latest.has(counter))
        this.#latest.set(counter, { counter, at: at ?? 0, total: BigInt(total ?? 0) });
    }
  }

  /** What the counters would be after the charges, or the denial for the first limit that they would pass. */
  *after(charges: readonly KeyedCharge[]): SqlTask<Charged[] | Denial> {
    if (charges.length > 0) yield* this.load(charges);
    const updated: Charged[] = [];
    for (const charge of charges) {
      const latest = this.#latest.get(charge.key) as Charged;
      const expired = this.#expired.get(windowOf(charge)) as bigint;
      const total = latest.total + exact(charge.amount);
      if (total - expired > exact(charge.max)) {
        const used = Number(`${latest.total - expired}e-${DECIMALS}`);
        // Any other counter holds what other people did.
        const told = charge.perThread || charge.perUser ? `: ${used} of ${charge.max} is used` : "";
        const message = `This call would pass the limit of ${charge.label}${told}.`;
        return { status: "denied", code: "limit_exceeded", message };
      }
      this.#chargedAt ??= Date.now();
      // Never before the last row, so that a clock set back cannot hide a charge.
      const at = charge.windowMs ? Math.max(this.#chargedAt, latest.at) : 0;
      const superseded =
        at > latest.at ? { at: latest.at, neededUntil: at + Number(charge.windowMs) } : latest.superseded;
      updated.push({ counter: charge.key, at, total, superseded });
    }
    return updated;
  }

  /** Call it with no statement since `after`, which another call in lockstep could come between. */
  add(usage: readonly Charged[]): void {
    for (const charged of usage) {
      this.#latest.set(charged.counter, charged);
      this.#changed.add(charged.counter);
    }
  }

  save(): SqlTask {
    return saveUsage(Array.from(this.#changed, (counter) => this.#latest.get(counter) as Charged));
  }
}

export function afterCharges(
  owner: { agent: string; thread: string },
  charges: readonly Charge[],
): SqlTask<Charged[] | Denial> {
  return new Counters().after(withKeys(owner, charges));
}

export function* saveUsage(usage: readonly Charged[]): SqlTask {
  // One statement cannot change a row twice.
  const byCounter = new Map(usage.map((charged) => [charged.counter, charged]));
  for (const { counter, superseded } of byCounter.values()) {
    if (!superseded) continue;
    yield* run`update usage set needed_until = ${superseded.neededUntil} where counter = ${counter} and at = ${superseded.at}`;
  }
  yield* upsertUsage(
    Array.from(byCounter.values(), ({ counter, at, total }) => [counter, at, String(total)]),
  );
}
