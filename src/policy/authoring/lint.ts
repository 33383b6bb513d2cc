// What is valid in a policy and yet unlikely to be meant.
import { existsSync } from "node:fs";
import { isSandboxed } from "../decide/isolation.js";
import { approvalOf } from "../load/contradictions.js";
import type { Rule } from "../rule.js";
import type { ToolPolicy } from "../types.js";
import { NO_DOMAIN } from "./draft.js";

export function lintTool(tool: ToolPolicy, rule: Rule | undefined): string[] {
  const unsigned = approvalOf(tool) !== "passkey";
  const confined =
    tool.rules || tool.allow || tool.autoApprove || tool.paths || tool.urls || tool.command || tool.limits;
  const standing = rule?.decide({});
  const root = rule?.workspaceRoot;
  return [
    (standing?.reason === "risk_ceiling" || standing?.reason === "missing_capability") &&
      `No call can run. ${standing.message}`,
    tool.allowedDomains?.includes("*") && "It may reach any public host. List the domains that it needs.",
    tool.allowedDomains?.includes(NO_DOMAIN) && `Replace ${NO_DOMAIN} with your own domains.`,
    unsigned &&
      ["allow", "agent"].includes(tool.commands?.["*"] ?? "") &&
      'Any program runs with no person. Set "*" to passkey or deny.',
    unsigned &&
      tool.risk !== "read" &&
      !(confined || tool.destinations || isSandboxed(tool)) &&
      "It has side effects and takes any arguments. Add allow, autoApprove, paths, urls or limits.",
    tool.paths && root && !existsSync(root) && `Its workspace, ${root}, does not exist.`,
  ].filter((warning) => typeof warning === "string");
}
