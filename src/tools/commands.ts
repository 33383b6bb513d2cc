import { resolve } from "node:path";
import type { StructuredToolInterface } from "@langchain/core/tools";
import { z } from "zod";
import { commandTool } from "../langchain/tool/command-tool.js";
import type { ToolPolicy } from "../policy/index.js";

const WHERE =
  "It runs in a fresh sandbox, in the workspace. Only files in the workspace and in /tmp last from one call to the next.";

/** What commands may reach besides the workspace. */
export type CommandReach = Pick<ToolPolicy, "readOnly" | "allowedDomains" | "privateHosts">;

/** The part of a policy that gives that reach. A policy takes no empty list. */
export function reachPolicy({ readOnly, allowedDomains, privateHosts }: CommandReach): CommandReach {
  return {
    ...(readOnly?.length && { readOnly: readOnly.map((path) => resolve(path)) }),
    ...(allowedDomains?.length && { allowedDomains }),
    ...(privateHosts?.length && { privateHosts }),
  };
}

export function commandTools(workspaceRoot: string, reach: CommandReach = {}): StructuredToolInterface[] {
  const shared = {
    workspaceRoot,
    policy: { risk: "code_exec", workspaceRoot, ...reachPolicy(reach) },
  } as const;
  const interpreter = (name: string, language: string, command: string): StructuredToolInterface =>
    commandTool<{ code: string }>({
      ...shared,
      name,
      description: `Runs a ${language} program and gives what it prints. ${WHERE}`,
      schema: z.object({ code: z.string() }),
      toCommand: ({ code }) => ({ command, stdin: code }),
    });
  return [
    commandTool<{ command: string }>({
      ...shared,
      policy: { ...shared.policy, command: "command" },
      name: "execute",
      description: `Runs a bash command and gives its output and exit code. ${WHERE}`,
      schema: z.object({ command: z.string() }),
      toCommand: ({ command }) => ({ command }),
    }),
    interpreter("run_python", "Python 3", "python3 -u -"),
    interpreter("run_javascript", "Node.js", "node -"),
  ];
}
