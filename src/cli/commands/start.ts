import type { Command } from "commander";
import { HOME_OPTION, notBlank, withStoreOptions } from "../options.js";

const URL_OPTION = [
  "--url <url>",
  "the seal's url, if it has one (default: the last that the database saw)",
  notBlank,
] as const;

export function addStartCommands(program: Command): void {
  program
    .command("demo")
    .description("run a guarded agent in a scratch folder, with no key or account")
    .option("--live", "use DeepSeek's model in place of the scripted one (needs DEEPSEEK_API_KEY)")
    .action(async (options) => (await import("../demo/demo.js")).demo(options));

  withStoreOptions(program.command("enroll"))
    .description("print a one-time link that enrols your passkey, and wait for it to be used")
    .option("--name <name>", "the name that approvals are recorded under", notBlank, "operator")
    .option("--add", "give another passkey to the person who already has this name")
    .option(...URL_OPTION)
    .action(async (options) => (await import("../pages/enroll.js")).enroll(options));

  withStoreOptions(program.command("approve"))
    .description("serve the requests that await a person; with none, past requests and live grants")
    .option("--waiting", "exit at once if no request is waiting")
    .option(...URL_OPTION)
    .action(async (options) => (await import("../pages/approve.js")).approve(options));

  withStoreOptions(program.command("console"))
    .description("serve the console on this machine: the inbox, activity, grants and people")
    .option(...URL_OPTION)
    .action(async (options) => (await import("../pages/console.js")).serveConsole(options));

  program
    .command("doctor")
    .description("check the installation, and say which sandboxes and container engines this machine has")
    .option(...HOME_OPTION)
    .action(async (options) => (await import("../doctor.js")).doctor(options));
}

export function addAgentCommand(program: Command): void {
  program
    .command("agent")
    .description("run a guarded coding agent in the current folder")
    .option("--model <provider:name>", "such as deepseek:deepseek-flash (default: CALLSEAL_MODEL)", notBlank)
    .option("--message <text>", "do this and exit, in place of a conversation", notBlank)
    .option("--thread <id>", "carry on an earlier thread of this folder", notBlank)
    .option("--policy <file>", "a policy whose entries replace the tools' own", notBlank)
    .option("--allow-domain <host...>", "a host that commands may reach, such as registry.npmjs.org")
    .option("--read-only <path...>", "a file or folder outside the project that commands may read")
    .action(async (options) => (await import("../agent/agent.js")).agent(options));
}
