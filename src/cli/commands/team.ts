import { Argument, type Command, InvalidArgumentError, Option } from "commander";
import { notBlank, wholeNumber, withStoreOptions } from "../options.js";

const ROLES = ["approver", "administrator", "auditor"];

type Team = typeof import("../team.js");

function serviceUrl(value: string): string {
  if (!/^https?:\/\//i.test(value) || !URL.canParse(value))
    throw new InvalidArgumentError("It must be an http or https URL.");
  return new URL(value).href.replace(/\/$/, "");
}

function urlOption(): Option {
  return new Option("--url <url>", "where people reach the service")
    .env("CALLSEAL_URL")
    .argParser(serviceUrl)
    .makeOptionMandatory();
}

function add(group: Command, usage: string, description: string, run: keyof Team): Command {
  return withStoreOptions(group.command(usage).description(description))
    .option("--json", "print JSON")
    .action(async (...parsed) =>
      ((await import("../team.js"))[run] as (...args: unknown[]) => Promise<void>)(...parsed),
    );
}

export function addTeamCommands(program: Command): void {
  const people = program.command("people").description("manage who approves and administers");
  add(people, "invite <name>", "print a one-time link that enrols a new person", "invitePerson")
    .addOption(
      new Option("--role <role>", "for a new person, or user to replace the passkey of an app's user")
        .choices([...ROLES, "user"])
        .default("approver"),
    )
    .addOption(urlOption());
  add(
    people,
    "add-passkey <name>",
    "print a one-time link that gives a person another passkey",
    "linkForPasskey",
  )
    .option("--replace <id>", "a passkey to remove once the new one is enrolled", notBlank)
    .addOption(urlOption());
  add(people, "passkeys <name>", "list a person's passkeys", "showPasskeys");
  add(people, "list", "list people and count their passkeys", "showPeople");
  add(people, "role <name>", "change a person's role", "changeRole").addArgument(
    new Argument("<role>").choices(ROLES),
  );
  add(people, "remove-passkey <name> <id>", "remove one passkey, and end its sessions", "dropPasskey");
  add(people, "remove <name>", "remove a person, with their passkeys and sessions", "dropPerson");

  const invitations = program.command("invitations").description("manage the links that enrol passkeys");
  add(invitations, "list", "list the open invitations", "showInvitations");
  add(invitations, "cancel <id>", "cancel an invitation at once", "dropInvitation");

  const groups = program.command("groups").description("manage the groups that a policy names as group:NAME");
  add(groups, "add <group> <person>", "put an enrolled person in a group", "joinGroup");
  add(groups, "remove <group> <person>", "take a person out of a group at once", "leaveGroup");
  add(groups, "list", "list each group's members", "showGroups");

  const apiKeys = program
    .command("api-keys")
    .description("manage the keys that programs reach the service with");
  add(apiKeys, "create <name>", "make an API key, and print it this once", "addApiKey");
  add(apiKeys, "list", "list the API keys", "showApiKeys");
  add(apiKeys, "revoke <id>", "revoke an API key at once", "dropApiKey");

  const agents = program.command("agents").description("manage agents and their key files");
  for (const command of [
    add(agents, "create <id>", "register an agent and write its key file", "addAgent"),
    add(agents, "rekey <id>", "replace an agent's key, which ends its delegation", "replaceAgentKey"),
  ]) {
    command.requiredOption("--out <file>", "the key file to write; it must not exist", notBlank);
  }
  add(agents, "list", "list the agents", "showAgents");

  const policies = program.command("policies").description("manage the rules that bound delegations");
  add(policies, "add <file>", "add a policy from a YAML or JSON file", "addPolicy").option(
    "--name <name>",
    "its name (default: the file's)",
    notBlank,
  );
  add(policies, "list", "list the policies", "showPolicies");

  const delegations = program.command("delegations").description("let agents sign their own calls");
  add(delegations, "propose <agent> <policy>", "print the link where administrators sign it", "propose")
    .option("--days <count>", "how long it lasts", wholeNumber(1, 999_999), 30)
    .option("--quorum <count>", "how many administrators must sign", wholeNumber(1), 1)
    .addOption(urlOption());
  add(delegations, "list", "list the delegations", "showDelegations");
  add(delegations, "revoke <id>", "print the link where a passkey revokes it", "linkToRevoke").addOption(
    urlOption(),
  );

  const grants = program.command("grants").description("manage signatures that cover several calls");
  add(grants, "list", "list the grants", "showGrants");
  add(grants, "revoke <id>", "revoke a grant at once", "dropGrant");
}
