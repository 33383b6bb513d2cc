// What to watch and to guard around a repository.
import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { entryAt, isWithin } from "../paths.js";
import { Repository } from "./repository.js";
import { GITLINK, type GitState, parseState, toText } from "./state.js";

const MAX_REF_FOLDERS = 2000;

/** The entry that makes git take a folder for a repository, or for a bare one. */
export function signOfRepository(folder: string): ".git" | "HEAD" | undefined {
  const has = (name: string): boolean => entryAt(join(folder, name)) !== undefined;
  if (has(".git")) return ".git";
  return has("HEAD") && (has("refs") || has("commondir")) ? "HEAD" : undefined;
}

/** Changes whenever git changes the state. It reads no file, so its cost does not grow with the repository. */
export function stampOfGit(gitDir: string, commonDir = gitDir): string {
  const own = ["HEAD", "index", "MERGE_HEAD"].map((name) => join(gitDir, name));
  const common = ["packed-refs", "logs/refs/stash", "reftable/tables.list"].map((name) =>
    join(commonDir, name),
  );
  // Git writes a ref by renaming a file, which shows in its folder.
  const folders = [join(commonDir, "refs")].filter((folder) => entryAt(folder)?.isDirectory());
  for (const folder of folders) {
    if (folders.length > MAX_REF_FOLDERS) return String(Math.random());
    try {
      for (const entry of readdirSync(folder, { withFileTypes: true }))
        if (entry.isDirectory() && !/^(remotes|callseal)$/.test(folder === folders[0] ? entry.name : ""))
          folders.push(join(folder, entry.name));
    } catch {
      // Its own stamp shows that it was removed or closed.
    }
  }
  return [...own, ...common, ...folders]
    .map(entryAt)
    .map((entry) => entry && [entry.ino, entry.ctimeMs, entry.size])
    .join(";");
}

/** The places in the workspace from which this repository's git would take code: hooks, settings and submodules. */
export async function codeOfGit(
  repository: Repository,
  state: GitState,
  workspace: string,
): Promise<string[]> {
  const settings = await repository.settings(
    "^(core\\.(hookspath|fsmonitor)|include(if\\..*)?\\.path)$",
    "--type=path",
  );
  const named = settings.map(([name, path]) =>
    resolve(name.startsWith("core.") ? repository.top : repository.commonDir, path),
  );
  const places = named.filter((path) => path !== workspace && isWithin(path, workspace));
  for (const [name, stages] of state.index) {
    const folder = stages.includes(`${GITLINK} `) ? join(repository.top, toText(name)) : "";
    if (folder === workspace || !isWithin(folder, workspace)) continue;
    const inner = await Repository.at(folder, workspace);
    if (!inner) places.push(folder);
    else
      places.push(
        join(folder, ".git"),
        ...(await codeOfGit(inner, parseState(await inner.state()), workspace)),
      );
  }
  return places;
}
