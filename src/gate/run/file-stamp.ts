import { lstatSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "#crypto";

const MAX_FILES = 2000;
const MAX_HASHED_BYTES = 4 * 1024 * 1024;
/** Timestamps are coarse: a file this fresh can change again without its times changing. */
const FRESH_MS = 2000;

/**
 * A value that changes whenever a file at or under `paths` does. Compare stamps made with the same `since`.
 * Undefined when there is too much to look at, or it cannot be read.
 */
export function stampFiles(paths: readonly string[], since: number): string | undefined {
  const queue = [...paths];
  let stamp = "";
  let hashedBytes = 0;
  try {
    for (const path of queue) {
      const stats = statSync(path, { throwIfNoEntry: false });
      stamp += `${path}\0${stats?.ino}:${stats?.size}:${stats?.mtimeMs}:${stats?.ctimeMs}\0`;
      if (stats?.isDirectory() && !lstatSync(path).isSymbolicLink()) {
        const names = readdirSync(path);
        if (queue.length + names.length > MAX_FILES) return undefined;
        queue.push(...names.map((name) => join(path, name)));
      } else if (stats?.isFile() && stats.ctimeMs > since - FRESH_MS) {
        hashedBytes += stats.size;
        if (hashedBytes > MAX_HASHED_BYTES) return undefined;
        stamp += sha256(readFileSync(path));
      }
    }
    return sha256(stamp);
  } catch {
    return undefined;
  }
}
