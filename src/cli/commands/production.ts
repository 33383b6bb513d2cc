import { type Command, Option } from "commander";
import { HOME_OPTION, notBlank } from "../options.js";

function needed(flags: string, description: string, variable: string): Option {
  return new Option(flags, description).env(variable).argParser(notBlank).makeOptionMandatory();
}

const databaseOption = (): Option => needed("--database <url>", "a postgres:// URL", "CALLSEAL_DATABASE");

export function addProductionCommands(program: Command): void {
  program
    .command("keygen")
    .description("print a new key, for a seal or a service on PostgreSQL")
    .action(async () => console.log((await import("../../store/seal-key.js")).newKey()));

  program
    .command("move")
    .description("move a home's agent, ledger and log into an empty PostgreSQL database")
    .option(...HOME_OPTION)
    .addOption(databaseOption())
    .addOption(needed("--key <key>", "the key from keygen", "CALLSEAL_KEY"))
    .option("--agent <id>", "the agent that moves, where the home has several", notBlank)
    .option("--name <name>", "the seal's name option, if it has one", notBlank)
    .action(async (options) => (await import("../move.js")).move(options));

  program
    .command("move-key")
    .description("move a service's private key out of its database, into a file")
    .addOption(databaseOption())
    .requiredOption("--out <file>", "the key file to write", notBlank)
    .action(async (options) => (await import("../move.js")).moveKey(options));
}
