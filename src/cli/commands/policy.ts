import type { Command } from "commander";
import { AGENT_OPTION, HOME_OPTION, notBlank, THREAD_OPTION, withStoreOptions } from "../options.js";

const DEFAULT_FILE = "policy.yaml";

function drafting(command: Command, file: string): Command {
  return command
    .option("--out <file>", "the file to create; it is never overwritten", notBlank, file)
    .option("--workspace <folder>", "the root of the tools' paths", notBlank, ".");
}

function addInit(parent: Command): void {
  drafting(parent.command("init"), DEFAULT_FILE)
    .description("draft a policy from a module's exported tools, or from an MCP server")
    .argument(
      "<source...>",
      "modules to import, which runs their code; with --mcp, a URL, or -- and the server's command",
    )
    .option("--mcp <name>", "the server's name, as you give it to connectMcp", notBlank)
    .option("--env <names...>", "the variables that the server's command inherits")
    .action(async (source, options) => (await import("../policy/init.js")).init(source, options));
}

export function addPolicyCommands(program: Command): void {
  addInit(program);
  const policy = program.command("policy").description("draft, learn, check, explain and compare policies");
  addInit(policy);

  drafting(withStoreOptions(policy.command("learn")), "policy.learned.yaml")
    .description("draft the narrowest policy that fits the recorded calls")
    .option(...THREAD_OPTION)
    .option(...AGENT_OPTION)
    .action(async (options) => (await import("../policy/learn.js")).learn(options));

  policy
    .command("check")
    .description("lint a policy and run its examples")
    .argument("[file]", "the policy", notBlank, DEFAULT_FILE)
    .option(...HOME_OPTION)
    .action(async (file, options) => (await import("../policy/inspect.js")).check(file, options));

  policy
    .command("explain")
    .description("say which verdict a call gets, and why")
    .argument("<tool>", "the tool's name")
    .argument("[args]", "its arguments, as a JSON object", "{}")
    .option("--policy <file>", "the policy", notBlank, DEFAULT_FILE)
    .option("--user <user>", "the user's id, or the user as a JSON object", notBlank)
    .option("--seen <json>", "the remembered records, by kind and key")
    .option(...HOME_OPTION)
    .action(async (tool, args, options) =>
      (await import("../policy/inspect.js")).explain(tool, args, options),
    );

  withStoreOptions(policy.command("diff"))
    .description("replay the recorded calls against a policy, and list what changes")
    .argument("[file]", "the new policy", notBlank, DEFAULT_FILE)
    .option(...THREAD_OPTION)
    .option(...AGENT_OPTION)
    .action(async (file, options) => (await import("../policy/diff.js")).diff(file, options));
}
