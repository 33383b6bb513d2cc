// What to watch and to guard around a repository.
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { entryAt, foldersBetween, isWithin } from "../paths.js";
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

/** Makes an empty one if there is none, since a mount needs something to stand on. It follows no link. */
function reserve(path: string, workspace: string, kind: "file" | "folder"): string[] {
  if (foldersBetween(workspace, path).some((folder) => entryAt(folder)?.isDirectory() === false)) return [];
  if (entryAt(path)) return [path];
  mkdirSync(kind === "folder" ? path : dirname(path), { recursive: true });
  if (kind === "file") writeFileSync(path, "", { flag: "wx" });
  return [path];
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
  const places = settings.flatMap(([name, value]) => {
    if (name === "core.fsmonitor" && /^(true|false|yes|no|on|off|\d*)$/i.test(value)) return [];
    const path = resolve(name.startsWith("core.") ? repository.top : repository.commonDir, value);
    if (path === workspace || !isWithin(path, workspace)) return [];
    if (name === "core.hookspath") return reserve(path, workspace, "folder");
    // Commands never have the real git folder.
    return isWithin(path, repository.commonDir) ? [] : reserve(path, workspace, "file");
  });
  for (const [name, stages] of state.index) {
    const folder = stages.includes(`${GITLINK} `) ? join(repository.top, toText(name)) : "";
    if (folder === workspace || !isWithin(folder, workspace)) continue;
    const inner = await Repository.at(folder, workspace);
    if (!inner) places.push(...reserve(folder, workspace, "folder"));
    else
      places.push(
        join(folder, ".git"),
        ...(await codeOfGit(inner, parseState(await inner.state()), workspace)),
      );
  }
  return places;
}
