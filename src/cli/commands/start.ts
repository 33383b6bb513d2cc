import type { Command } from "commander";
import { HOME_OPTION, notBlank } from "../options.js";

export function addStartCommands(program: Command): void {
  program
    .command("demo")
    .description("run a guarded agent in a scratch folder, with no key or account")
    .option("--live", "use DeepSeek's model in place of the scripted one (needs DEEPSEEK_API_KEY)")
    .action(async (options) => (await import("../demo/demo.js")).demo(options));

  program
    .command("enroll")
    .description("print a one-time link that enrols your passkey, and wait for it to be used")
    .option("--name <name>", "the name that approvals are recorded under", notBlank, "operator")
    .option(...HOME_OPTION)
    .action(async (options) => (await import("../passkeys.js")).enroll(options));

  program
    .command("approve")
    .description("serve the requests that await a person, until each is answered")
    .option(...HOME_OPTION)
    .action(async (options) => (await import("../passkeys.js")).approve(options));

  program
    .command("doctor")
    .description("check the installation, and say which sandboxes and container engines this machine has")
    .option(...HOME_OPTION)
    .action(async (options) => (await import("../doctor.js")).doctor(options));
}
