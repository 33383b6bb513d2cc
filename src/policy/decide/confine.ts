import { mapArgument, withoutOptionalMark } from "../../verify/arguments.js";
import { type Decision, type DecisionReason, denial } from "./decision.js";

/** A path or URL that passed: what the tool receives, and what conditions judge. */
export interface CheckedValue {
  given: string;
  judged: string;
}

export interface ArgumentRefusal {
  reason: DecisionReason;
  /** Completes a sentence that starts with the argument's name. */
  complaint: string;
}

/** Checks one value of an argument that is listed in `paths` or `urls`. */
export type ArgumentCheck = (value: unknown) => CheckedValue | ArgumentRefusal;

export interface ConfinedArgs {
  given: unknown;
  judged: unknown;
  /** Each checked value, as the tool receives it. */
  values: string[];
}

const MAX_VALUES = 10_000;
const TOO_MANY: ArgumentRefusal = {
  reason: "invalid_arguments",
  complaint: `has more than ${MAX_VALUES} different values. Split the call`,
};

/** Puts every value of the named arguments through `guard`, and returns copies that hold the results. */
export function confine(
  args: Omit<ConfinedArgs, "values">,
  names: readonly string[],
  guard: ArgumentCheck,
): ConfinedArgs | Decision {
  let { given, judged } = args;
  const results = new Map<unknown, CheckedValue>();
  for (const listed of names) {
    const name = withoutOptionalMark(listed);
    let refusal: ArgumentRefusal | undefined;
    const rewriteItem = (item: unknown, form: keyof CheckedValue): unknown => {
      const result = refusal ?? results.get(item) ?? (results.size < MAX_VALUES ? guard(item) : TOO_MANY);
      if ("reason" in result) {
        refusal = result;
        return item;
      }
      results.set(item, result);
      return result[form];
    };
    const rewrite = (value: unknown, form: keyof CheckedValue): unknown => {
      // Left out, a tool falls back on a default that nobody checked, so the policy has to allow that.
      const absent = value === undefined || value === null || (Array.isArray(value) && value.length === 0);
      if (absent) return listed === name ? rewriteItem(undefined, form) : value;
      return Array.isArray(value)
        ? Array.from(value, (item) => rewriteItem(item, form))
        : rewriteItem(value, form);
    };
    given = mapArgument(given, name, (value) => rewrite(value, "given"));
    judged = mapArgument(judged, name, (value) => rewrite(value, "judged"));
    if (refusal) return denial(refusal.reason, `"${name}" ${refusal.complaint}.`);
  }
  return { given, judged, values: [...new Set(Array.from(results.values(), (result) => result.given))] };
}
