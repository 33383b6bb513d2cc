// A folder's files at one moment. Taking and restoring run in the sandbox, where no link can lead out of the folder.
import { createHash } from "node:crypto";
import {
  chmodSync,
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmdirSync,
  rmSync,
  type Stats,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";

export const MAX_FILE_BYTES = 20 * 2 ** 20;
const MAX_BYTES = 2 ** 31;
const MAX_ENTRIES = 200_000;
/** What installers and compilers make, and can make again. */
const SIGNS_OF_BUILT = ["pyvenv.cfg", "CACHEDIR.TAG"];

export type Entry =
  | { kind: "file"; mode: number; hash: string; stamp: string }
  | { kind: "link"; target: string }
  | { kind: "folder"; mode: number }
  /** Its content is not kept. A file has a stamp, which shows whether it changed. */
  | { kind: "unsaved"; stamp?: string };

/** By path from the folder. A folder comes before what is in it. */
export type Snapshot = Map<string, Entry>;

export const readSnapshot = (store: string, name: string): Snapshot =>
  new Map(JSON.parse(readFileSync(join(store, `${name}.json`), "utf8")));
export const contentPath = (store: string, hash: string): string => join(store, "content", hash);

const stampOf = ({ ino, size, mtimeMs, ctimeMs }: Stats): string => [ino, size, mtimeMs, ctimeMs].join();
const identity = (entry: Entry | undefined): string =>
  JSON.stringify(entry?.kind === "file" ? [entry.mode, entry.hash] : (entry ?? null));

export function changedPaths(before: Snapshot, after: Snapshot): string[] {
  const paths = new Set([...before.keys(), ...after.keys()]);
  return [...paths].filter((path) => identity(before.get(path)) !== identity(after.get(path))).sort();
}

function writeWhole(file: string, content: Buffer | string): void {
  writeFileSync(`${file}.${process.pid}`, content, { mode: 0o600 });
  renameSync(`${file}.${process.pid}`, file);
}

function fileEntry(store: string, path: string, stats: Stats, known: Entry | undefined): Entry {
  const stamp = stampOf(stats);
  if (known?.kind === "file" && known.stamp === stamp) return known;
  if (!stats.isFile() || stats.size > MAX_FILE_BYTES)
    return { kind: "unsaved", stamp: stats.isFile() ? stamp : "" };
  const content = readFileSync(path);
  const hash = createHash("sha256").update(content).digest("hex");
  if (!existsSync(contentPath(store, hash))) writeWhole(contentPath(store, hash), content);
  return { kind: "file", mode: stats.mode & 0o777, hash, stamp };
}

/** Saves the working directory as `name`. `known` spares reading the files that have not changed. */
export function takeSnapshot(store: string, name: string, known: Snapshot): Snapshot {
  const snapshot: Snapshot = new Map();
  let bytes = 0;
  function add(path: string, base: string): void {
    const stats = lstatSync(path);
    if (stats.isSymbolicLink()) return void snapshot.set(path, { kind: "link", target: readlinkSync(path) });
    if (!stats.isDirectory()) {
      if (stats.size <= MAX_FILE_BYTES) bytes += stats.size;
      return void snapshot.set(path, fileEntry(store, path, stats, known.get(path)));
    }
    const names = readdirSync(path);
    const isBuilt =
      base === "node_modules" || base === ".git" || SIGNS_OF_BUILT.some((sign) => names.includes(sign));
    // A folder that was saved stays so, whatever a command puts in it.
    const isSaved = !isBuilt || known.get(path)?.kind === "folder";
    snapshot.set(path, isSaved ? { kind: "folder", mode: stats.mode & 0o777 } : { kind: "unsaved" });
    if (isSaved) addAll(path, names);
  }
  function addAll(folder: string, names: string[]): void {
    for (const base of names) {
      try {
        add(join(folder, base), base);
      } catch (error) {
        if (!["EACCES", "ENOENT"].includes(Object(error).code)) throw error;
        snapshot.set(join(folder, base), { kind: "unsaved", stamp: "" });
      }
      if (bytes > MAX_BYTES || snapshot.size > MAX_ENTRIES)
        throw new Error(`The folder holds over ${MAX_ENTRIES} files, or over ${MAX_BYTES / 2 ** 30} GB.`);
    }
  }
  addAll(
    ".",
    readdirSync(".").filter((base) => base !== ".git"),
  );
  writeWhole(join(store, `${name}.json`), JSON.stringify([...snapshot]));
  return snapshot;
}

function remove(path: string, entry: Entry): void {
  if (entry.kind === "folder") rmdirSync(path);
  else rmSync(path, { recursive: true });
}

function put(store: string, path: string, entry: Entry): void {
  if (entry.kind === "link") symlinkSync(entry.target, path);
  if (entry.kind === "folder") mkdirSync(path, { recursive: true });
  if (entry.kind === "file") copyFileSync(contentPath(store, entry.hash), path);
  if ("mode" in entry) chmodSync(path, entry.mode);
}

/** Takes back what changed from `before` to `after`. Gives each path that stays as it is, with the reason. */
export function restore(store: string, before: Snapshot, after: Snapshot, now: Snapshot): [string, string][] {
  const left = new Map<string, string>();
  const changedSince = new Set(changedPaths(after, now));
  const attempt = (path: string, step: () => void): void => {
    try {
      if (!left.has(path)) step();
    } catch (error) {
      left.set(
        path,
        Object(error).code === "ENOTEMPTY" ? "it holds newer files" : String(Object(error).code),
      );
    }
  };
  const paths = changedPaths(before, after).filter(
    (path) => identity(before.get(path)) !== identity(now.get(path)),
  );
  // What cannot be put back may have been moved, and a repository may have gained commits unseen.
  const hasLostUnsaved = paths.some((path) => before.get(path)?.kind === "unsaved");
  const mayBeOnlyCopy = (path: string): boolean =>
    now.get(path)?.kind === "unsaved" && (hasLostUnsaved || basename(path) === ".git");
  for (const path of paths) {
    if (changedSince.has(path) || changedSince.has(dirname(path))) left.set(path, "it was changed since");
    else if (before.get(path)?.kind === "unsaved" || mayBeOnlyCopy(path))
      left.set(path, "a snapshot does not hold it");
  }
  for (const path of paths.toReversed()) {
    const [old, present] = [before.get(path), now.get(path)];
    if (present && !(present.kind === "folder" && old?.kind === "folder"))
      attempt(path, () => remove(path, present));
  }
  for (const path of paths) {
    const old = before.get(path);
    if (old) attempt(path, () => put(store, path, old));
  }
  return [...left];
}
