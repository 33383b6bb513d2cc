import type { Tests } from "../../types.js";

type Scalar = NonNullable<Tests["oneOf"]>[number];

/** The range or the small set that holds every value of one argument. */
export class Values {
  readonly #distinct = new Set<Scalar>();
  readonly #maxDistinct: number;
  #min = Number.POSITIVE_INFINITY;
  #max = Number.NEGATIVE_INFINITY;
  #onlyNumbers = true;
  #onlyScalars = true;

  constructor(maxDistinct: number) {
    this.#maxDistinct = maxDistinct;
  }

  add(value: unknown): void {
    if (typeof value === "number") {
      this.#min = Math.min(this.#min, value);
      this.#max = Math.max(this.#max, value);
    } else this.#onlyNumbers = false;
    if (typeof value === "object" && value !== null) this.#onlyScalars = false;
    else if (this.#distinct.size <= this.#maxDistinct) this.#distinct.add(value as Scalar);
  }

  tests(): Tests | undefined {
    if (!this.#onlyScalars || this.#distinct.size === 0) return undefined;
    if (this.#onlyNumbers) return { min: this.#min, max: this.#max };
    return this.#distinct.size <= this.#maxDistinct ? { oneOf: [...this.#distinct] } : undefined;
  }
}
