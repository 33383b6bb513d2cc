import type { Command } from "commander";
import { notBlank } from "../options.js";

export function addAgentCommand(program: Command): void {
  program
    .command("agent")
    .description("run a guarded coding agent in the current folder")
    .option("--model <provider:name>", "such as deepseek:deepseek-flash (default: CALLSEAL_MODEL)", notBlank)
    .option("--message <text>", "do this and exit, in place of a conversation", notBlank)
    .option("--thread <id>", "carry on an earlier thread of this folder", notBlank)
    .option("--policy <file>", "a policy whose entries replace the tools' own", notBlank)
    .action(async (options) => (await import("../agent/agent.js")).agent(options));
}
