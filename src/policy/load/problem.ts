import { CallsealError } from "../../errors.js";

/** The keys that lead from the top of a policy to one of its parts. */
export type KeyPath = readonly PropertyKey[];

/** Says where a part of a policy file is written, as "policy.yaml:12". */
export type Locate = (keyPath: KeyPath) => string;

/** A mistake in a policy. `reportingProblems` turns it into the public error. */
export class Problem extends Error {
  readonly keyPath: KeyPath;

  constructor(keyPath: KeyPath, message: string) {
    super(message);
    this.keyPath = keyPath;
  }
}

function spell(keyPath: KeyPath): string {
  const steps = keyPath.map((key) =>
    typeof key === "string" && /^[\w$-]+$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`,
  );
  return steps.join("").replace(/^\./, "") || "the top level";
}

export function reportingProblems<T>(work: () => T, locate?: Locate): T {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const line = locate ? ` (${locate(error.keyPath)})` : "";
    throw new CallsealError(
      "invalid_policy",
      `Invalid policy at ${spell(error.keyPath)}${line}: ${error.message}`,
    );
  }
}
