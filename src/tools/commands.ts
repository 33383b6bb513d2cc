import type { StructuredToolInterface } from "@langchain/core/tools";
import { z } from "zod";
import { commandTool } from "../langchain/tool/command-tool.js";

const WHERE =
  "It runs in a fresh sandbox, in the workspace. Only files in the workspace last from one call to the next.";

export function commandTools(workspaceRoot: string): StructuredToolInterface[] {
  const shared = { workspaceRoot, policy: { risk: "code_exec", workspaceRoot } } as const;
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
