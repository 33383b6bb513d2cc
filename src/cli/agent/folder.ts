import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { CallsealError } from "../../errors.js";

/** Where a path really is, or would be once made. */
function realLocation(path: string): string {
  return existsSync(path) || dirname(path) === path
    ? realpathSync.native(path)
    : join(realLocation(dirname(path)), basename(path));
}

/** The current folder, unless working there would put callseal's keys among the agent's files. */
export function workingFolder(home: string): string {
  const folder = realLocation(process.cwd());
  const [work, keys] = [join(folder, sep), join(realLocation(home), sep)];
  if (!keys.startsWith(work) && !work.startsWith(keys)) return folder;
  throw new CallsealError(
    "path_refused",
    `The agent can change everything in ${folder}, and callseal keeps its keys and audit log in ${home}. ` +
      "Run it in a project's folder, or set CALLSEAL_HOME to a folder elsewhere.",
  );
}
