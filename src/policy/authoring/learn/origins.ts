// Where the values of one tool's arguments came from, and which fields of its results held free text.
import type { Flow, Source, ValueFlow } from "../../logged-call.js";
import { wordsOf } from "../../roles.js";

const MAX_KINDS = 5000;
/** The share of an argument's values that makes a pattern. The rest are taken for the model's mistakes. */
export const MOST = 0.8;
const ENOUGH_OWN_IDS = 3;

/** Values of one argument that all came from the same places. */
export interface Arrivals extends Pick<ValueFlow, "argument" | "given"> {
  sources: Source[];
  count: number;
}

export const isIdName = (argument: string): boolean => /^(id|uuid)s?$/.test(wordsOf(argument).at(-1) ?? "");

/** Whether some value could be at both paths. */
function overlap(one: string, other: string): boolean {
  const [steps, others] = [one.split("."), other.split(".")];
  // A `*` may stand for a list's items, so one path may also end inside the other.
  const sameLength = steps.length === others.length || steps.at(-1) === "*";
  return sameLength && steps.every((step, at) => step === others[at] || step === "*" || others[at] === "*");
}

export class ToolOrigins {
  calls = 0;
  /** The arguments that the policy in force took for destinations. */
  readonly destinations: Set<string> = new Set();
  readonly #arrivals = new Map<string, Arrivals>();
  readonly #freeText = new Set<string>();
  #results = 0;
  #alwaysHadUser = true;

  add({ values, sources, hasUser, destinations, freeText }: Flow): void {
    this.calls++;
    this.#alwaysHadUser &&= hasUser;
    for (const name of destinations) this.destinations.add(name);
    if (freeText) this.#results++;
    for (const id of freeText ?? []) this.#freeText.add(this.#freeText.size < MAX_KINDS ? id : "**");
    for (const { argument, given, from } of values) {
      const own = from.flatMap((index) => sources[index] ?? []);
      const key = JSON.stringify([argument, given, own.map(({ tool, id }) => [tool, id]).sort()]);
      const arrivals = this.#arrivals.get(key) ?? { argument, given, sources: own, count: 0 };
      arrivals.count++;
      if (this.#arrivals.size < MAX_KINDS) this.#arrivals.set(key, arrivals);
    }
  }

  arrivals(argument?: string): Arrivals[] {
    return [...this.#arrivals.values()].filter(
      (each) => argument === undefined || each.argument === argument,
    );
  }

  /** False too for a tool none of whose results was looked at. The whole result is plain only if all of it is. */
  isPlain({ field, id }: Source): boolean {
    if (this.#results === 0 || this.#freeText.has("**")) return false;
    return field === ""
      ? this.#freeText.size === 0
      : ![...this.#freeText].some((other) => other && overlap(id, other));
  }

  /** The arguments that held the user's own id. */
  ownIds(): string[] {
    if (!this.#alwaysHadUser) return [];
    const own = new Map<string, number>();
    for (const { argument, given, count } of this.#arrivals.values())
      if (given === "self") own.set(argument, (own.get(argument) ?? 0) + count);
    return [...own].flatMap(([name, count]) =>
      count >= Math.max(ENOUGH_OWN_IDS, MOST * this.calls) ? name : [],
    );
  }
}
