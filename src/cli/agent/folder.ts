import { CallsealError } from "../../errors.js";
import { contains, realLocation } from "../../policy/decide/paths.js";

/** The current folder, unless working there would put callseal's keys among the agent's files. */
export function workingFolder(home: string): string {
  const folder = realLocation(process.cwd());
  const keys = realLocation(home);
  if (!contains(folder, keys) && !contains(keys, folder)) return folder;
  throw new CallsealError(
    "path_refused",
    `The agent can change everything in ${folder}, and callseal keeps its keys and audit log in ${home}. ` +
      "Run it in a project's folder, or set CALLSEAL_HOME to a folder elsewhere.",
  );
}
