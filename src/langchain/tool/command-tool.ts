import { resolve } from "node:path";
import type { StructuredToolInterface } from "@langchain/core/tools";
import type { CommandJob, ShellCommand } from "../../runners/job.js";
import { jobTool, type ToolFields } from "./job-tool.js";

export interface CommandToolFields<Args> extends ToolFields {
  /** The command's working directory, and the one folder it can write to. The rule's own comes first. */
  workspaceRoot?: string;
  toCommand(args: Args): ShellCommand;
}

/** Makes a tool that runs one shell command in a sandbox or container. It runs only through a seal. */
export function commandTool<Args>(fields: CommandToolFields<Args>): StructuredToolInterface {
  return jobTool(fields, {
    kind: "command",
    workspaceRoot: fields.workspaceRoot && resolve(fields.workspaceRoot),
    toCommand: fields.toCommand as CommandJob["toCommand"],
  });
}
