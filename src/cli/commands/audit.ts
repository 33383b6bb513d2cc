import { type Command, InvalidArgumentError, Option } from "commander";
import { CALL_STATES } from "../../service/activity/words.js";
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

const UNIT_MS = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Epoch milliseconds. A time with no zone is UTC, as the listed times are. */
function timeIn(text: string): number {
  const [, count, unit] = /^(\d{1,6})([smhd])$/.exec(text) ?? [];
  if (unit) return Math.max(0, Date.now() - Number(count) * UNIT_MS[unit as keyof typeof UNIT_MS]);
  const [, day, time = "00:00", zone = "Z"] =
    /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?$/.exec(text) ?? [];
  const at = Date.parse(`${day}T${time}${zone}`);
  // Date.parse would take February 30 for a day in March.
  if (day && at >= 0 && new Date(day).toISOString().startsWith(day)) return at;
  throw new InvalidArgumentError("It must be like 2026-05-31, 2026-05-31T14:00, or 2h for two hours ago.");
}

function withCallFilters(command: Command): Command {
  return command
    .option(
      "--from <time>",
      "only calls from then on: a UTC date or time, or an age such as 2h or 7d",
      timeIn,
    )
    .option("--to <time>", "only calls before then", timeIn)
    .option("--agent <id>", "only this agent's calls", notBlank)
    .option("--user <id>", "only this user's calls", notBlank)
    .option("--tool <name>", "only calls to this tool", notBlank)
    .addOption(
      new Option("--outcome <outcome>", "only calls that came to this").choices(Object.keys(CALL_STATES)),
    )
    .option("--approver <name>", "only calls that this person signed", notBlank)
    .option("--json", "print each call whole, as JSON Lines");
}

export function addAuditCommands(program: Command): void {
  const audit = program.command("audit").description("check, print and export the audit log");

  withCallFilters(withStoreOptions(audit.command("calls")))
    .description("list what became of each call, one a line, oldest first")
    .option("--thread <id>", "only this thread's calls", notBlank)
    .option(
      "--limit <count>",
      "list this many of the newest (default: 100, or all with --json)",
      wholeNumber(1),
    )
    .action(async (options) => (await import("../audit/calls.js")).listCalls(options));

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
    .option("--signed-arguments-only", "leave out the arguments of calls that took no signature")
    .action(async (options) => (await import("../audit/audit.js")).exportThread(options));

  withStoreOptions(audit.command("keys"))
    .description("print the public keys that check a trace, for verify --key")
    .action(async (options) => (await import("../audit/audit.js")).showKeys(options));

  withCallFilters(program.command("trace <file>"))
    .description("summarize a trace from `audit export`, or any OpenAgentFence trace")
    .option("--calls", "list its calls in place of the summary, as any filter does")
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
