// Which of this machine's paths a container sees, and which are masked.
import { existsSync, mkdirSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { CallsealError } from "../../errors.js";
import { contains, realLocation } from "../../policy/paths.js";
import type { JailOptions } from "../jail.js";

export interface Mount {
  path: string;
  access: "write" | "read" | "hideFile" | "hideFolder";
  /** A mount does not follow a file that is replaced, as an editor does when it saves. */
  inode: number;
}

export interface View {
  workspace: string | undefined;
  mounts: Mount[];
}

const real = (path: string): string => realLocation(resolve(path));
const within = (folders: readonly string[], path: string): boolean =>
  folders.some((folder) => contains(folder, path));

function reachable(given: string, hidden: readonly string[]): string {
  const path = real(given);
  if (existsSync(path) && !within(hidden, path)) return path;
  const problem = existsSync(path) ? "is inside a hidden path" : "does not exist";
  throw new CallsealError("invalid_option", `A container cannot mount "${given}", which ${problem}.`);
}

export function viewOf(options: JailOptions): View {
  const hidden = (options.hidden ?? []).map(real);
  const workspace =
    options.workspaceRoot === undefined ? undefined : reachable(options.workspaceRoot, hidden);
  const writable = workspace === undefined ? [] : [workspace];
  const readable = (options.readOnly ?? []).map((path) => reachable(path, hidden));
  const accesses = new Map<string, Mount["access"]>(writable.map((path) => [path, "write"]));
  for (const path of readable) accesses.set(path, "read");

  for (const path of hidden) {
    if (hidden.some((other) => other !== path && contains(other, path))) continue;
    // Otherwise a command could be the one to create it.
    if (within(writable, path) && !existsSync(path)) mkdirSync(path, { recursive: true, mode: 0o700 });
    if (!within([...writable, ...readable], path) || !existsSync(path)) continue;
    accesses.set(path, statSync(path).isDirectory() ? "hideFolder" : "hideFile");
  }

  // A mount point cannot be renamed. Renaming a parent would carry a path out from under the next mask.
  const sealed = readable.filter((path) => within(writable, path));
  for (const path of [...accesses.keys()]) {
    for (let up = dirname(path); up !== dirname(up) && within(writable, up); up = dirname(up)) {
      if (!within(sealed, up)) accesses.set(up, "write");
    }
  }
  const mounts = [...accesses].map(([path, access]) => ({ path, access, inode: statSync(path).ino }));
  return { workspace, mounts: mounts.sort((a, b) => a.path.length - b.path.length) };
}
