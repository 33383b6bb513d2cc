import { sha256 } from "#crypto";
import { argumentValues } from "../../verify/arguments.js";
import { type KeyPath, Problem } from "../load/problem.js";
import { causeOf, compileExpression, type Expression } from "../rules/cel.js";
import type { Facts } from "../rules/facts.js";
import { asKey } from "../rules/remember.js";
import type { Limit } from "../types.js";
import { type Charge, type Decision, denial } from "./decision.js";

const UNIT_MS = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** What a call would add to one counter, or why it never can. */
export type ChargeFor = (args: unknown, facts: Facts) => Charge | Decision;

function chargeOfOne(limit: Limit, entry: string): Charge {
  const { per, by } = limit;
  const [sum, max] = "sum" in limit ? [limit.sum, limit.max] : [null, limit.calls];
  const windowMs =
    per === "thread" ? undefined : Number.parseInt(per, 10) * UNIT_MS[per.at(-1) as keyof typeof UNIT_MS];
  const what = sum === null ? `${max} call${max === 1 ? "" : "s"}` : `a total "${sum}" of ${max}`;
  return Object.freeze({
    counter: JSON.stringify([entry, sum, windowMs ?? per, ...(by ? [by.replace(/\s/g, "")] : [])]),
    amount: 1,
    max,
    perThread: windowMs === undefined,
    ...(windowMs && { windowMs }),
    ...(by?.trim() === "user.id" && { perUser: true }),
    label: `${what} per ${per}${by ? ` for each ${by}` : ""}`.slice(0, 1000),
  });
}

function chargeForSum(name: string, charge: Charge): ChargeFor {
  const invalid = denial(
    "invalid_amount",
    `"${name}" must be a number, zero or more: it counts towards a limit.`,
  );
  const tooLarge = denial("limit_exceeded", `This call alone is over the limit of ${charge.label}.`);
  return (args) => {
    const values = argumentValues(args, name).flatMap((value) =>
      Array.isArray(value) ? [...value] : [value],
    );
    if (values.length === 0) return invalid;
    let amount = 0;
    for (const value of values) {
      if (typeof value !== "number" || !Number.isFinite(value) || value < 0) return invalid;
      amount += value;
    }
    // Drops the noise of binary addition, so that 0.1 and 0.2 fit a limit of 0.3.
    if (values.length > 1 && !Number.isInteger(amount)) amount = Number(amount.toPrecision(15));
    return amount > charge.max ? tooLarge : { ...charge, amount };
  };
}

export const limitKey = (by: string, keyPath: KeyPath): Expression =>
  compileExpression(by, ["args", "user"], keyPath);

/** Gives each value of `by` a counter of its own. A call with no such value has none to count in, and is denied. */
function byKey(chargeFor: ChargeFor, by: string, keyPath: KeyPath): ChargeFor {
  const key = limitKey(by, keyPath);
  const keyless = denial("invalid_arguments", `A limit is counted by ${by}, which this call lacks.`);
  return (args, facts) => {
    const charge = chargeFor(args, facts);
    if ("verdict" in charge) return charge;
    try {
      return {
        ...charge,
        counter: sha256(`${charge.counter} ${asKey(key.evaluate({ args, user: facts.user }))}`),
      };
    } catch (error) {
      return { ...keyless, causes: [`limits: ${causeOf(error)}`] };
    }
  };
}

export function compileLimits(limits: readonly Limit[], entry: string, keyPath: KeyPath): ChargeFor[] {
  const counters = new Set<string>();
  return limits.map((limit, index) => {
    const charge = chargeOfOne(limit, entry);
    if (counters.has(charge.counter)) {
      throw new Problem(
        [...keyPath, index],
        "an earlier limit counts the same thing over the same period. Keep one.",
      );
    }
    counters.add(charge.counter);
    const chargeFor = "sum" in limit ? chargeForSum(limit.sum, charge) : () => charge;
    return limit.by ? byKey(chargeFor, limit.by, [...keyPath, index, "by"]) : chargeFor;
  });
}
