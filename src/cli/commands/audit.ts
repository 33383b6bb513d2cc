import { type Command, Option } from "commander";
import { DEFAULT_MAX_BYTES } from "../../verify/read-trace.js";
import {
  AGENT_OPTION,
  HOME_OPTION,
  notBlank,
  THREAD_OPTION,
  wholeNumber,
  withStoreOptions,
} from "../options.js";

/** Room for the largest trace that the service signs, once it is indented. */
const VERIFY_MAX_BYTES = 500 * 2 ** 20;

function maxBytesOption(byDefault: number): Option {
  return new Option("--max-bytes <bytes>", "refuse a larger file")
    .default(byDefault)
    .argParser(wholeNumber(1));
}

export function addAuditCommands(program: Command): void {
  const audit = program.command("audit").description("check, print and export the audit log");

  withStoreOptions(audit.command("verify"))
    .description("check every hash chain, signature and passkey assertion")
    .action(async (options) => (await import("../audit/audit.js")).verify(options));

  withStoreOptions(audit.command("show"))
    .description("print the records as JSON Lines, oldest first")
    .option(...THREAD_OPTION)
    .option(...AGENT_OPTION)
    .action(async (options) => (await import("../audit/audit.js")).show(options));

  withStoreOptions(audit.command("export"))
    .description("print one thread's signed trace, in the OpenAgentFence format")
    .requiredOption("--thread <id>", "the thread, as in configurable.thread_id", notBlank)
    .option(...AGENT_OPTION)
    .action(async (options) => (await import("../audit/audit.js")).exportThread(options));

  withStoreOptions(audit.command("keys"))
    .description("print the public keys that check a trace, for verify --key")
    .action(async (options) => (await import("../audit/audit.js")).showKeys(options));

  program
    .command("trace <file>")
    .description("summarize a trace from `audit export`, or any OpenAgentFence trace")
    .option("--html <file>", "also write it there as a timeline", notBlank)
    .addOption(maxBytesOption(DEFAULT_MAX_BYTES))
    .action(async (file, options) => (await import("../audit/trace.js")).show(file, options));

  program
    .command("verify <file>")
    .description("check a signed trace offline, down to each passkey assertion")
    .option(...HOME_OPTION)
    .addOption(
      new Option("--key <file>", "public keys from `audit keys`, in place of --home")
        .argParser(notBlank)
        .conflicts("home"),
    )
    .addOption(maxBytesOption(VERIFY_MAX_BYTES))
    .action(async (file, options) => (await import("../audit/trace.js")).verify(file, options));
}
