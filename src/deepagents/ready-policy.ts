// The policies of deepagents' own tools. An exact entry in the user's policy replaces one whole.
import type { CompiledPolicy, ToolPolicy } from "../policy/index.js";
import { type CommandReach, reachPolicy } from "../tools/commands.js";

export type ReadyPolicy = ReadonlyMap<string, ToolPolicy>;

/** Each file tool, with the argument that holds its path. */
export const PATH_ARGUMENTS: ReadonlyMap<string, string> = new Map([
  ["ls", "path"],
  ["glob", "path"],
  ["grep", "path"],
  ["read_file", "file_path"],
  ["write_file", "file_path"],
  ["edit_file", "file_path"],
  ["delete", "file_path"],
]);

export const OWN_TOOLS: readonly string[] = [...PATH_ARGUMENTS.keys(), "execute", "task"];

export const WRITERS: readonly string[] = ["write_file", "edit_file", "delete"];
const DAY_MS = 24 * 3_600_000;

/** `task` does nothing itself, since each of the subagent's calls is judged. As a read, it re-enters after a pause. */
export const DELEGATING: ReadyPolicy = new Map([["task", { risk: "read", timeoutMs: DAY_MS }]]);

/** Whether the user's policy governs `tool`, in place of the ready one. */
export function hasOwnEntry(policy: CompiledPolicy, ready: ReadyPolicy, tool: string): boolean {
  return policy.rule(tool, ready.get(tool)) === policy.rule(tool);
}

function withFileTools(policyOf: (tool: string, argument: string) => ToolPolicy): Map<string, ToolPolicy> {
  const files = [...PATH_ARGUMENTS].map(([tool, argument]) => [tool, policyOf(tool, argument)] as const);
  return new Map([...DELEGATING, ...files]);
}

/** For files in the graph's state or store, where a write reaches nothing else. */
export const IN_GRAPH: ReadyPolicy = withFileTools((tool) =>
  WRITERS.includes(tool) ? { risk: "write", afterUntrusted: "allow" } : { risk: "read" },
);

/** A command can reach any file. So where the user has `restricted` the file tools, a person approves each. */
export function inWorkspace(workspaceRoot: string, restricted: boolean, reach: CommandReach): ReadyPolicy {
  return withFileTools((tool, argument) => ({
    risk: tool === "delete" ? "destructive" : WRITERS.includes(tool) ? "write" : "read",
    paths: [argument],
    workspaceRoot,
  })).set("execute", {
    risk: "code_exec",
    command: "command",
    workspaceRoot,
    ...reachPolicy(reach),
    ...(restricted && { approval: "passkey" }),
  });
}
