// Takes the user's repository from one state to another, and loses no commit on the way.
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Repository } from "./repository.js";
import {
  CannotCross,
  changedKeys,
  type GitState,
  isBranch,
  linesOf,
  parseState,
  tipsOf,
  toText,
} from "./state.js";

export const BACKUPS = "refs/callseal/backup";
const REASON = "callseal: a sandboxed command";
/** As long as git keeps a reflog's entries. */
const BACKUP_MS = 90 * 24 * 3_600_000;
const BACKUP_NAME = new RegExp(`^${BACKUPS}/(\\d{8}T\\d{9}Z)/`);

/** It sorts as the time does. */
const timeName = (ms: number): string => new Date(ms).toISOString().replace(/[-:.]/g, "");

async function pruneBackups(repository: Repository): Promise<void> {
  const oldest = timeName(Date.now() - BACKUP_MS);
  const names = linesOf(await repository.git(["for-each-ref", "--format=%(refname)", BACKUPS]));
  const expired = names.filter((name) => (BACKUP_NAME.exec(name)?.[1] ?? oldest) < oldest);
  if (expired.length === 0) return;
  const commands = expired.map((name) => `delete ${name}\n`);
  await repository.git(["update-ref", "--no-deref", "--stdin"], commands.join(""));
}

function backupCommands(tips: (readonly [name: string, id: string])[]): string {
  const time = timeName(Date.now());
  return tips
    .map(([name, id]) => `update ${BACKUPS}/${time}/${name.replace(/^refs\//, "")} ${id}\n`)
    .join("");
}

const stashIds = ({ stash }: GitState): string => stash.map(({ id }) => id).join();

/** Whether someone else has changed a thing that this change also does. */
function collides(from: GitState, to: GitState, now: GitState): boolean {
  const isStale = (part: "refs" | "index"): boolean =>
    changedKeys(from[part], to[part]).some((key) => now[part].get(key) !== from[part].get(key));
  const staged = changedKeys(from.index, to.index).length > 0;
  return (
    isStale("refs") ||
    isStale("index") ||
    (now.head !== from.head && (staged || to.head !== from.head)) ||
    (stashIds(now) !== stashIds(from) && stashIds(to) !== stashIds(from))
  );
}

async function refuseIfCheckedOut(repository: Repository, branches: string[], own: string): Promise<void> {
  const others = branches.filter((name) => isBranch(name) && name !== own);
  if (others.length === 0) return;
  const listed = linesOf(await repository.git(["worktree", "list", "--porcelain"]));
  const taken = others.find((name) => listed.includes(`branch ${name}`));
  if (taken) throw new CannotCross(`${toText(taken)} is checked out in another worktree`);
}

async function applyIndex(repository: Repository, from: GitState, to: GitState): Promise<void> {
  const paths = changedKeys(from.index, to.index);
  if (paths.length === 0) return;
  const removed = paths.flatMap((path) => {
    const id = from.index.get(path)?.split(" ")[1];
    return id ? `0 ${id}\t${path}\0` : [];
  });
  const added = paths.flatMap((path) =>
    linesOf(to.index.get(path) ?? "").map((stage) => `${stage}\t${path}\0`),
  );
  await repository.git(["update-index", "-z", "--index-info"], [...removed, ...added].join(""));
}

async function applyRefs(repository: Repository, from: GitState, to: GitState): Promise<void> {
  const names = changedKeys(from.refs, to.refs);
  // Apart, because a branch may be renamed to a name below its own.
  for (const deleting of [true, false]) {
    const commands = names.flatMap((name) => {
      const [old, id] = [from.refs.get(name), to.refs.get(name)];
      if (deleting) return id ? [] : `delete ${name} ${old}\n`;
      return id ? (old ? `update ${name} ${id} ${old}\n` : `create ${name} ${id}\n`) : [];
    });
    if (commands.length > 0)
      await repository.git(["update-ref", "--no-deref", "-m", REASON, "--stdin"], commands.join(""));
  }
  if (to.head === from.head) return;
  const move = isBranch(to.head) ? ["symbolic-ref"] : ["update-ref", "--no-deref"];
  await repository.git([...move, "-m", REASON, "HEAD", toText(to.head)]);
}

async function applyStash(repository: Repository, from: GitState, to: GitState): Promise<void> {
  const kept = from.stash.filter(({ id }) => to.stash.some((other) => other.id === id));
  for (const [at, entry] of [...from.stash.entries()].reverse()) {
    if (!kept.includes(entry)) await repository.git(["stash", "drop", "-q", `stash@{${at}}`]);
  }
  for (const { id, message } of to.stash.toReversed()) {
    if (kept.some((entry) => entry.id === id)) continue;
    await repository.git([
      "update-ref",
      "--create-reflog",
      "-m",
      toText(message) || REASON,
      "refs/stash",
      id,
    ]);
  }
}

/** Throws `CannotCross`, with the new commits kept as backups, if the repository has changed in the same places. */
export async function applyState(repository: Repository, from: GitState, to: GitState): Promise<void> {
  const backUp = async (tips: (readonly [string, string])[]): Promise<void> => {
    if (tips.length === 0) return;
    await repository.git(["update-ref", "--stdin"], backupCommands(tips));
    // A ref that is locked now goes with the next backup.
    await pruneBackups(repository).catch(() => {});
  };
  const moved = changedKeys(from.refs, to.refs);
  const [before, after] = [tipsOf(from), tipsOf(to)];
  const now = parseState(await repository.state());
  try {
    if (collides(from, to, now)) throw new CannotCross("the repository was changed meanwhile");
    await refuseIfCheckedOut(repository, [...moved, to.head], now.head);
    const oldRefs = [...from.refs].filter(([name]) => moved.includes(name));
    const unnamed = [...before].filter((id) => !after.has(id) && !oldRefs.some(([, old]) => old === id));
    await backUp([...oldRefs, ...unnamed.map((id) => [`commits/${id}`, id] as const)]);
    await applyIndex(repository, from, to);
    await applyRefs(repository, from, to).catch(async (error: unknown) => {
      await applyIndex(repository, to, from);
      throw error;
    });
  } catch (error) {
    const made = [...after].filter((id) => !before.has(id));
    await backUp(made.map((id) => [`unapplied/${id}`, id]));
    if (made.length === 0 || !(error instanceof CannotCross)) throw error;
    throw new CannotCross(`${error.message}. The new commits are under ${BACKUPS}`);
  }
  await applyStash(repository, from, to);
  if (to.merging === from.merging) return;
  for (const name of ["MERGE_HEAD", "MERGE_MSG", "MERGE_MODE"])
    rmSync(join(repository.gitDir, name), { force: true });
  if (to.merging) writeFileSync(join(repository.gitDir, "MERGE_HEAD"), `${to.merging}\n`);
}
