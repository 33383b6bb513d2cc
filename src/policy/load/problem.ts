import { CallsealError } from "../../errors.js";

/** The keys that lead from the top of a policy to one of its parts. */
export type Place = readonly PropertyKey[];

/** Says where a part of a policy file is written, as "policy.yaml:12". */
export type Locate = (place: Place) => string;

/** A mistake in a policy. `reportingProblems` turns it into the public error. */
export class Problem extends Error {
  readonly place: Place;

  constructor(place: Place, message: string) {
    super(message);
    this.place = place;
  }
}

function spell(place: Place): string {
  const steps = place.map((key) =>
    typeof key === "string" && /^[\w$-]+$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`,
  );
  return steps.join("").replace(/^\./, "") || "the top level";
}

export function reportingProblems<T>(work: () => T, locate?: Locate): T {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const line = locate ? ` (${locate(error.place)})` : "";
    throw new CallsealError(
      "invalid_policy",
      `Invalid policy at ${spell(error.place)}${line}: ${error.message}`,
    );
  }
}
