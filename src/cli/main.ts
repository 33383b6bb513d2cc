#!/usr/bin/env node
import { Command } from "commander";
import { printable } from "../content/visible.js";
import { messageOf } from "../errors.js";
import { addAgentCommand } from "./commands/agent.js";
import { addDeepseekCommands } from "./commands/deepseek.js";
import { addMcpCommands } from "./commands/mcp.js";
import { addPolicyCommands } from "./commands/policy.js";
import { addServeCommand } from "./commands/serve.js";
import { addTeamCommands } from "./commands/team.js";
// Each command's code loads only when it runs, so that `--help` is instant.
import { addTraceCommands } from "./commands/traces.js";
import { HOME_OPTION, notBlank, withStoreOptions } from "./options.js";

const program = new Command("callseal")
  .description("Policy, signed approvals and a verifiable trace for an agent's tool calls.")
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2));

program
  .command("demo")
  .description("run a guarded agent in a scratch folder, with no key or account")
  .option("--live", "use DeepSeek's model in place of the scripted one (needs DEEPSEEK_API_KEY)")
  .action(async (options) => (await import("./demo/demo.js")).demo(options));

program
  .command("enroll")
  .description("print a one-time link that enrols your passkey, and wait for it to be used")
  .option("--name <name>", "the name that approvals are recorded under", notBlank, "operator")
  .option(...HOME_OPTION)
  .action(async (options) => (await import("./passkeys.js")).enroll(options));

program
  .command("approve")
  .description("serve the requests that await a person, until each is answered")
  .option(...HOME_OPTION)
  .action(async (options) => (await import("./passkeys.js")).approve(options));

program
  .command("doctor")
  .description("say which sandboxes and container engines this machine has, and how to install the others")
  .option(...HOME_OPTION)
  .action(async (options) => (await import("./doctor.js")).doctor(options));

const audit = program.command("audit").description("work with the audit log");

withStoreOptions(audit.command("verify"))
  .description("check every hash chain, signature and passkey assertion")
  .action(async (options) => (await import("./audit.js")).verify(options));

withStoreOptions(audit.command("show"))
  .description("print the records as JSON Lines, oldest first")
  .option("--thread <id>", "only this thread's records", notBlank)
  .action(async (options) => (await import("./audit.js")).show(options));

addAgentCommand(program);
addTraceCommands(program, audit);
addServeCommand(program);
addTeamCommands(program);
addDeepseekCommands(program);
addMcpCommands(program);
addPolicyCommands(program);

// A reader such as `head` may leave early.
process.stdout.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? 0 : 1));

program.parseAsync().catch((error: unknown) => {
  process.stderr.write(`callseal: ${printable(messageOf(error))}\n`);
  process.exitCode = 1;
});
