import { wordSet, wordsOf } from "../../roles.js";
import type { Tests } from "../../types.js";

type Scalar = NonNullable<Tests["oneOf"]>[number];

const MAX_DISTINCT = 8;
/** A set is taken for complete after this many values, if none of its members is rare. */
const ENOUGH_VALUES = 20;
const ENOUGH_REPEATS = 3;
/** A few values say little of how large the next may be. */
const HEADROOM = { few: 5, enough: 2 };

/** These say how much. Any other number may be an id, a year or a postcode. */
const QUANTITIES = wordSet(
  "amount price cost total sum fee quantity qty count cents usd eur dollars percent discount",
);
/** These say what to do. Any other word may be a customer's name or city. */
const CHOICES = wordSet("action operation method mode type kind status field role level priority currency");

/** The next of 1, 2, 5, 10, 20, 50 and so on. */
function roundedUp(value: number): number {
  if (value <= 0) return 0;
  const power = 10 ** Math.floor(Math.log10(value));
  return Math.min(power * ([1, 2, 5].find((step) => step * power >= value) ?? 10), Number.MAX_VALUE);
}

/** What the values of one argument have in common. */
export class Values {
  readonly #counts = new Map<Scalar, number>();
  #min = Number.POSITIVE_INFINITY;
  #max = Number.NEGATIVE_INFINITY;
  #onlyNumbers = true;
  #onlyScalars = true;
  #total = 0;

  add(value: unknown): void {
    this.#total++;
    if (typeof value === "number") {
      this.#min = Math.min(this.#min, value);
      this.#max = Math.max(this.#max, value);
    } else this.#onlyNumbers = false;
    if (typeof value === "object" && value !== null) this.#onlyScalars = false;
    else if (this.#counts.size <= MAX_DISTINCT)
      this.#counts.set(value as Scalar, (this.#counts.get(value as Scalar) ?? 0) + 1);
  }

  /** Exactly the values seen, if they are few. */
  tests(): Tests | undefined {
    const { size } = this.#counts;
    return this.#onlyScalars && size > 0 && size <= MAX_DISTINCT
      ? { oneOf: [...this.#counts.keys()] }
      : undefined;
  }

  /** What the next customer's call is likely to meet too. */
  usual(argument: string): Tests | undefined {
    const words = wordsOf(argument.split(".").at(-1) ?? "");
    if (this.#counts.size === 0 || words.includes("id")) return undefined;
    if (this.#onlyNumbers) {
      if (!words.some((word) => QUANTITIES.has(word))) return undefined;
      const headroom = this.#total < ENOUGH_VALUES ? HEADROOM.few : HEADROOM.enough;
      const [least, most] = [-this.#min, this.#max].map((end) => roundedUp(Math.min(end * headroom, 1e308)));
      return { min: least ? -least : 0, max: most };
    }
    const isComplete = this.#total >= ENOUGH_VALUES && Math.min(...this.#counts.values()) >= ENOUGH_REPEATS;
    const areWords = [...this.#counts.keys()].every((value) => !/\d/.test(String(value)));
    return isComplete && areWords && CHOICES.has(words.at(-1) ?? "") ? this.tests() : undefined;
  }
}
