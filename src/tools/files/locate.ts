import { isAbsolute, relative, sep } from "node:path";
import { CallsealError } from "../../errors.js";
import type { Rule } from "../../policy/index.js";
import { hostPackagesIn, RUN_BY_HOST } from "../../runners/sandbox/host-code.js";
import { isWithin } from "../../runners/sandbox/paths.js";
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
  const root = safeJoin(rule.workspaceRoot as string, ".");
  const problem =
    relative(root, location) === "" ? "The path is the workspace itself." : whyReadOnly(root, location);
  if (problem) throw new CallsealError("path_refused", problem);
  return location;
}

/** Why no file tool may change a place in a workspace, if that is so. Both are real paths. */
export function whyReadOnly(root: string, location: string): string | undefined {
  if (GIT_FOLDER.test(relative(root, location)))
    return "Nothing in .git can be written: Git runs its hooks and settings.";
  // In any letter case, which many disks ignore.
  const parts = relative(root, location).toLowerCase().split(sep);
  const runByHost = RUN_BY_HOST.find((name) => parts.includes(name));
  if (runByHost)
    return `Nothing in ${runByHost} can be written: the host runs what it says, outside the sandbox.`;
  const isLoaded = hostPackagesIn(root).some((folder) =>
    isWithin(location.toLowerCase(), folder.toLowerCase()),
  );
  return isLoaded
    ? "Nothing in this node_modules can be written: its code runs outside the sandbox."
    : undefined;
}
