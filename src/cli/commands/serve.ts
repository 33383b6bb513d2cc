import type { Command } from "commander";
import { notBlank, wholeNumber, withStoreOptions } from "../options.js";

function each(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function addServeCommand(program: Command): void {
  withStoreOptions(program.command("serve"))
    .description("run the shared approval service")
    .option("--host <address>", "the address to listen on", notBlank, "127.0.0.1")
    .option("--port <number>", "the port to listen on", wholeNumber(0, 65_535), 7420)
    .option("--url <url>", "where people reach the service (default: http://localhost:<port>)", notBlank)
    .option("--app-origin <origin>", "a site of yours that may run passkey ceremonies; repeatable", each)
    .option("--administrator <name>", "the first administrator's name (default: administrator)", notBlank)
    .option(
      "--retention-days <days>",
      "remove older results, arguments and records (default: keep)",
      wholeNumber(1),
    )
    .option(
      "--max-body-bytes <bytes>",
      "the most that an agent's request may hold (default: 16 MiB)",
      wholeNumber(1),
    )
    .option("--requests-per-second <count>", "for each API key or address (default: 10000)", wholeNumber(1))
    .option("--webhook <url>", "announce requests there, signed with CALLSEAL_WEBHOOK_SECRET", notBlank)
    .action(async (options) => (await import("../serve.js")).serve(options));
}
