#!/usr/bin/env node
import { Command } from "commander";
// `commands/` declares the commands. Each one's code loads only when it runs, so that `--help` is instant.
import { VERSION } from "../built-file.js";
import { printable } from "../visible.js";
import { addAuditCommands } from "./commands/audit.js";
import { addDeepseekCommands } from "./commands/deepseek.js";
import { addMcpCommands } from "./commands/mcp.js";
import { addPolicyCommands } from "./commands/policy.js";
import { addProductionCommands } from "./commands/production.js";
import { addServeCommand } from "./commands/serve.js";
import { addAgentCommand, addStartCommands } from "./commands/start.js";
import { addTeamCommands } from "./commands/team.js";
import { describeFailure } from "./failure.js";

const program = new Command("callseal")
  .description("Policy, signed approvals and a verifiable trace for an agent's tool calls.")
  .version(VERSION)
  // So that `--version` after a command is that command's own, or its argument.
  .enablePositionalOptions()
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2));

addStartCommands(program.commandsGroup("Start here:"));
addPolicyCommands(program.commandsGroup("Policies:"));
addMcpCommands(program);
addAuditCommands(program.commandsGroup("The log and traces:"));
addProductionCommands(program.commandsGroup("Production:"));
addServeCommand(program.commandsGroup("A shared service:"));
addTeamCommands(program);
addAgentCommand(program.commandsGroup("More:"));
addDeepseekCommands(program);
program.helpCommand(true);

// A reader such as `head` may leave early.
process.stdout.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? 0 : 1));

program.parseAsync().catch((error: unknown) => {
  process.stderr.write(`callseal: ${printable(describeFailure(error))}\n`);
  process.exitCode = 1;
});
