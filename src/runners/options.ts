// Checks a jail's options. A misspelt one must not pass, since it may be what hides a path.
import { CallsealError } from "../errors.js";
import type { JailOptions } from "./jail.js";

type Expectation = [description: string, fits: (value: unknown) => boolean];
export type Expectations<Options> = Record<keyof Options, Expectation>;

const MAX_COUNT = 2 ** 22;

export function invalid(message: string): CallsealError {
  return new CallsealError("invalid_option", message);
}

export const isText = (value: unknown): boolean =>
  typeof value === "string" && value.trim() !== "" && !value.includes("\0");
export const isList = (value: unknown): boolean => Array.isArray(value) && value.every(isText);

export function countFrom(least: number): Expectation {
  return [
    `a whole number from ${least} to ${MAX_COUNT}`,
    (value) => Number.isInteger(value) && Number(value) >= least && Number(value) <= MAX_COUNT,
  ];
}

export const JAIL_OPTIONS: Expectations<JailOptions> = {
  workspaceRoot: ["a folder's path", isText],
  readOnly: ["a list of paths", isList],
  hidden: ["a list of paths", isList],
};

export function checkOptions<Options>(jail: string, options: Options, expected: Expectations<Options>): void {
  if (typeof options !== "object" || options === null) throw invalid(`A ${jail} takes an object of options.`);
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(expected, name)) {
      throw invalid(`A ${jail} has no option "${name}". It takes: ${Object.keys(expected).join(", ")}.`);
    }
    const [description, fits] = expected[name as keyof Options];
    if (value !== undefined && !fits(value)) throw invalid(`The option "${name}" must be ${description}.`);
  }
}
