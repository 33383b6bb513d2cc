import { isAbsolute, relative } from "node:path";
import { CallsealError } from "../../errors.js";
import type { Rule } from "../../policy/index.js";
import { checkedPath, safeJoin } from "../checks.js";
import { changedPath } from "./descriptors.js";

// With the spellings that Windows takes for the same name.
const GIT_FOLDER = /(^|[/\\])(\.git|git~1)[. ]*($|[/\\:])/i;

/** Confirms that `path` is still the real location that the policy judged. */
export function locate(
  path: string,
  { workspaceRoot: root, protectedPaths = [] }: Pick<Rule, "workspaceRoot"> & Partial<Rule>,
  readOnly = true,
): string {
  if (!root || !isAbsolute(path)) {
    throw new CallsealError("invalid_policy", 'This tool\'s policy must have paths: ["path"].');
  }
  const [home, policyFile] = protectedPaths;
  if (checkedPath({ root, ...(home && { home }), policyFile, readOnly }, path) !== path) throw changedPath();
  return path;
}

export function locateWritable(path: string, rule: Rule): string {
  const location = locate(path, rule, false);
  const inWorkspace = relative(safeJoin(rule.workspaceRoot as string, "."), location);
  if (inWorkspace === "") throw new CallsealError("path_refused", "The path is the workspace itself.");
  if (!GIT_FOLDER.test(inWorkspace)) return location;
  throw new CallsealError("path_refused", "Nothing in .git can be written: Git runs its hooks and settings.");
}
