// Whether what a command did in git may enter the user's repository. Its objects are already there, unreferenced.
import { join } from "node:path";
import { printable } from "../../../visible.js";
import { entryAt } from "../paths.js";
import type { Repository } from "./repository.js";
import {
  CannotCross,
  changedKeys,
  GITLINK,
  type GitState,
  linesOf,
  tipsOf,
  toLatin1,
  toText,
} from "./state.js";

/** Whether commands are kept from changing a path, as the index spells it. */
export type IsGuarded = (path: string) => boolean;

/** "MODE ID", or "" for no file. */
type Version = string;
type Change = [path: string, version: Version];

const versionsIn = (stages = ""): Version[] => stages.split("\n").map((line) => line.slice(0, -2));
const named = (path: string): string => JSON.stringify(printable(toText(path), 200));

async function requireTypes(repository: Repository, names: string[], type: string): Promise<void> {
  if (names.length === 0) return;
  const found = await repository.git(["cat-file", "--batch-check=%(objecttype)"], `${names.join("\n")}\n`);
  if (linesOf(found).some((line) => line !== type))
    throw new CannotCross(`it names a ${type} that is missing`);
}

/** What each new commit holds that none of its parents does. */
async function committedChanges(repository: Repository, tips: string[]): Promise<Change[]> {
  if (tips.length === 0) return [];
  await requireTypes(
    repository,
    tips.map((tip) => `${tip}^{commit}`),
    "commit",
  );
  const input = `${tips.join("\n")}\n`;
  await repository.git(["rev-list", "--objects", "--quiet", "--stdin", "--not", "--all"], input);
  const commits = await repository.git(["rev-list", "--stdin", "--not", "--all"], input);
  const flags = "--stdin -r -c --root --raw -z --no-renames --no-commit-id --ignore-submodules=none";
  const listed = await repository.git(["diff-tree", ...flags.split(" ")], commits);
  // A record has a mode for each parent and then the commit's, their ids in the same order, and a status.
  return Array.from(
    listed.matchAll(/(:+)([^\0]+)\0([^\0]+)\0/g),
    ([, colons = "", record = "", path = ""]) => {
      const fields = record.split(" ");
      const mode = fields[colons.length];
      return [path, mode === "000000" ? "" : `${mode} ${fields.at(-2)}`];
    },
  );
}

async function versionOnDisk(repository: Repository, path: string): Promise<Version | undefined> {
  const file = join(repository.top, toText(path));
  const entry = entryAt(file);
  if (!entry) return "";
  if (!entry.isFile()) return undefined;
  const id = await repository.git(["hash-object", "--no-filters", "--", file]);
  return `${entry.mode & 0o100 ? "100755" : "100644"} ${id.trim()}`;
}

async function filesOf(repository: Repository, commit: string | undefined): Promise<Map<string, Version>> {
  const listed = commit ? await repository.git(["ls-tree", "-r", "-z", "--full-tree", commit]) : "";
  const files = listed.matchAll(/(\d+) \w+ (\w+)\t([^\0]+)\0/g);
  return new Map(Array.from(files, ([, mode, id, path = ""]) => [path, `${mode} ${id}`]));
}

/** The paths that the user's git passes through a program, such as Git LFS or git-crypt. The sandbox's has none. */
async function filteredPaths(repository: Repository, changes: Change[]): Promise<Set<string>> {
  const programs = await repository.settings("^filter\\..*\\.(clean|process)$");
  if (programs.length === 0) return new Set();
  const filters = programs.map(([name]) => toLatin1(name.slice("filter.".length, name.lastIndexOf("."))));
  const paths = changes.map(([path, version]) => (version ? `${path}\0` : "")).join("");
  const listed = await repository.git(["check-attr", "--cached", "-z", "--stdin", "filter"], paths);
  const found = Array.from(listed.matchAll(/([^\0]+)\0filter\0([^\0]*)\0/g));
  return new Set(found.flatMap(([, path = "", filter = ""]) => (filters.includes(filter) ? path : [])));
}

export async function checkCrossing(
  repository: Repository,
  from: GitState,
  to: GitState,
  isGuarded: IsGuarded,
): Promise<void> {
  const known = tipsOf(from);
  const committed = await committedChanges(
    repository,
    [...tipsOf(to)].filter((tip) => !known.has(tip)),
  );
  const staged = changedKeys(from.index, to.index).flatMap((path) =>
    versionsIn(to.index.get(path)).map((version): Change => [path, version]),
  );
  const blobs = staged.flatMap(([, version]) =>
    version && !version.startsWith(GITLINK) ? version.slice(7) : [],
  );
  await requireTypes(repository, blobs, "blob");

  // The host's `git status` enters a gitlink's folder, and runs what that repository's settings say.
  const [nested] =
    [...committed, ...staged].find(
      ([path, version]) => version.startsWith(GITLINK) && !from.index.get(path)?.startsWith(GITLINK),
    ) ?? [];
  if (nested) throw new CannotCross(`${named(nested)} is a nested repository, which only the user may add`);

  // Only what the index lists is guarded, and the user's next reset would list it again.
  const [dropped] =
    staged.find(
      ([path]) => from.index.get(path)?.startsWith(GITLINK) && !to.index.get(path)?.startsWith(GITLINK),
    ) ?? [];
  if (dropped) throw new CannotCross(`${named(dropped)} is a submodule, which only the user may remove`);

  // The user's next checkout would write what is committed or staged, even where a command cannot.
  const filtered = await filteredPaths(repository, [...committed, ...staged]);
  const isWatched = ([path]: Change): boolean => isGuarded(path) || filtered.has(path);
  const guardedStaged = staged.filter(isWatched);
  const head =
    guardedStaged.length > 0 ? (to.refs.get(to.head) ?? /^[\da-f]+$/.exec(to.head)?.[0]) : undefined;
  const inHead = await filesOf(repository, head);
  const doubtful = [
    ...committed.filter(isWatched),
    ...guardedStaged.filter(([path, version]) => !head || version !== (inHead.get(path) ?? "")),
  ];
  for (const [path, version] of doubtful) {
    if (versionsIn(from.index.get(path)).includes(version)) continue;
    if (filtered.has(path))
      throw new CannotCross(`${named(path)} needs a filter, so only the user may add it`);
    const isUsers = toLatin1(toText(path)) === path && version === (await versionOnDisk(repository, path));
    if (!isUsers) throw new CannotCross(`it changes ${named(path)}, which commands may not change`);
  }
}
