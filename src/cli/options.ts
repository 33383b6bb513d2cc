import { type Command, InvalidArgumentError } from "commander";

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

/** Adds the flags that name a service's store. `storeOf` and `withExistingStore` read them. */
export function withStoreOptions(command: Command): Command {
  return command
    .option(...HOME_OPTION)
    .option(
      "--database <url>",
      "a postgres:// URL, in place of --home (default: CALLSEAL_DATABASE)",
      notBlank,
    )
    .option("--key <file>", "the service's key file (default: CALLSEAL_SERVICE_KEY)", notBlank);
}
