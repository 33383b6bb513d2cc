import type { Command } from "commander";
import { HOME_OPTION, notBlank } from "../options.js";

export function addMcpCommands(program: Command): void {
  program
    .command("mcp")
    .description("work with the pinned tools of MCP servers")
    .command("accept")
    .description("show the new and changed tools, and pin them if you agree")
    .option("--lock <file>", "the lock file (default: mcp.lock.json)", notBlank)
    .option("--yes", "accept without asking")
    .option(...HOME_OPTION)
    .action(async (options) => (await import("../mcp.js")).accept(options));
}
