// What a file tool may not change: a protected place, by any name, or a folder that holds one.
import { type Dirent, lstatSync, readdirSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { messageOf } from "../errors.js";
import { realLocation } from "../policy/decide/paths.js";
import { hostPackagesIn, RUN_BY_HOST } from "../runners/sandbox/host-code.js";
import { whyReadOnly } from "../tools/files/locate.js";

const MAX_ENTRIES = 1_000_000;

/** Follows no link, just as deleting does not. */
export function* entriesUnder(folder: string): Generator<[path: string, entry: Dirent]> {
  const folders = [folder];
  let seen = 0;
  for (const parent of folders) {
    for (const entry of readdirSync(parent, { withFileTypes: true })) {
      const path = join(parent, entry.name);
      yield [path, entry];
      if (entry.isDirectory()) folders.push(path);
      if (++seen > MAX_ENTRIES) throw new Error(`It has over ${MAX_ENTRIES} entries.`);
    }
  }
}

function protectedIn(folder: string): string | undefined {
  const [packages] = hostPackagesIn(folder);
  if (packages) return packages;
  for (const [path, { name }] of entriesUnder(folder))
    if (RUN_BY_HOST.includes(name.toLowerCase())) return path;
  return undefined;
}

function whyKept(root: string, entry: string): string | undefined {
  const held = lstatSync(entry, { throwIfNoEntry: false })?.isDirectory() && protectedIn(entry);
  return held
    ? `The folder holds ${JSON.stringify(relative(root, held))}. ${whyReadOnly(root, held)}`
    : undefined;
}

/** `path` is on disk, with its links not yet followed. `root` is a real path. */
export function whyUnchangeable(root: string, path: string, deletes: boolean): string | undefined {
  try {
    // A link can be protected by its own name or place, as well as by what it points to.
    const entry = join(realLocation(dirname(path)), basename(path));
    const why = whyReadOnly(root, entry) ?? whyReadOnly(root, realLocation(path));
    return why ?? (deletes ? whyKept(root, entry) : undefined);
  } catch (error) {
    return `The path could not be checked for protected files. ${Object(error).code ?? messageOf(error)}`;
  }
}
