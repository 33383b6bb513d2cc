/** Stands for each item of a list in an argument's name, as in "tags.*". */
export const EACH = "*";

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function ownValue(holder: unknown, key: string): unknown {
  // biome-ignore lint/suspicious/noPrototypeBuiltins: Object.hasOwn only forwards to this, and each decision pays for the call.
  return isRecord(holder) && Object.prototype.hasOwnProperty.call(holder, key) ? holder[key] : undefined;
}

type Change = (value: unknown) => unknown;

function mapSteps(value: unknown, steps: readonly string[], change: Change): unknown {
  const [step, ...rest] = steps;
  if (step === undefined) return change(value);
  if (Array.isArray(value) && value.length > 0) {
    return Array.from(value, (item) => mapSteps(item, step === EACH ? rest : steps, change));
  }
  // Some tools have a dot in an argument's own name. Both readings are visited, so neither hides the other.
  const keys = rest.length > 0 ? [step, steps.join(".")] : [step];
  const present = keys.filter((key) => key !== EACH && ownValue(value, key) !== undefined);
  if (present.length === 0) {
    // The wrong type is not the same as left out, which an optional name forgives.
    const leftOut = isRecord(value) ? step !== EACH : value === undefined || typeof value === "object";
    change(leftOut ? undefined : Number.NaN);
    return value;
  }
  const changed = present.map((key) => [
    key,
    mapSteps(ownValue(value, key), key === step ? rest : [], change),
  ]);
  return { ...(value as object), ...Object.fromEntries(changed) };
}

/**
 * A copy of `args` with `change` applied to each value that a dotted name reaches, through any lists
 * on the way. `change` is called with undefined wherever the value is missing.
 */
export function mapArgument(args: unknown, name: string, change: Change): unknown {
  return mapSteps(isRecord(args) ? args : undefined, name.split("."), change);
}

/** Every value that a dotted name reaches: at least one, with undefined for each that is missing. */
export function argumentValues(args: unknown, name: string): unknown[] {
  const values: unknown[] = [];
  mapArgument(args, name, (value) => values.push(value));
  return values;
}

/** "backup?" names the argument "backup". */
export function withoutOptionalMark(name: string): string {
  return name.replace(/\?$/, "");
}
