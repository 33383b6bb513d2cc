import { InvalidArgumentError } from "commander";

/** An unset shell variable must not quietly name the working folder, or nobody. */
export function notBlank(value: string): string {
  if (value.trim() === "") throw new InvalidArgumentError("It is blank.");
  return value;
}

export const HOME_OPTION = [
  "--home <folder>",
  "the folder for keys and the database (default: CALLSEAL_HOME)",
  notBlank,
] as const;
