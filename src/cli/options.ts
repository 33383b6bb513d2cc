import { type Command, InvalidArgumentError } from "commander";

/** An unset shell variable must not quietly name the working folder, or nobody. */
export function notBlank(value: string): string {
  if (value.trim() === "") throw new InvalidArgumentError("It is blank.");
  return value;
}

export function wholeNumber(min: number, max = Number.MAX_SAFE_INTEGER): (text: string) => number {
  const range = max === Number.MAX_SAFE_INTEGER ? `from ${min}` : `from ${min} to ${max}`;
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number ${range}.`);
  };
}

export const THREAD_OPTION = ["--thread <id>", "only this thread's records", notBlank] as const;

export const AGENT_OPTION = ["--agent <id>", "only this agent's records", notBlank] as const;

export const HOME_OPTION = [
  "--home <folder>",
  "the folder for keys and the database (default: CALLSEAL_HOME, else your data folder)",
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
    .option(
      "--key <file>",
      "the service's key file, or the key from keygen (default: CALLSEAL_SERVICE_KEY, else CALLSEAL_KEY)",
      notBlank,
    );
}
