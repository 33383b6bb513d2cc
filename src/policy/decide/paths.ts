import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, sep } from "node:path";
import type { ArgumentCheck, ArgumentRefusal, CheckedValue } from "./confine.js";

const MAX_PATH_LENGTH = 4096;
const MAX_PATH_PARTS = 256;
const MAX_LINKS = 40;
const IGNORES_CASE = process.platform === "darwin" || process.platform === "win32";

const NOT_A_PATH: ArgumentRefusal = {
  reason: "invalid_path",
  complaint: "must be given, as a path inside the workspace",
};
const UNRESOLVABLE: ArgumentRefusal = {
  reason: "invalid_path",
  complaint: "cannot be resolved: it is too long, holds a null character, loops or is not accessible",
};
const OUTSIDE: ArgumentRefusal = {
  reason: "path_outside_workspace",
  complaint: "leads outside the workspace. Use a path inside it, relative to its root",
};
const PROTECTED: ArgumentRefusal = {
  reason: "path_protected",
  complaint: "reaches callseal's own keys or policy, or a folder that holds them. Choose another path",
};

export interface PathScope {
  root: string;
  home?: string;
  policyFile?: string | undefined;
  readOnly?: boolean;
}

/** Unlike path.resolve, leaves ".." for the file system: after a symlink it means the target's parent. */
function from(folder: string, path: string): string {
  return isAbsolute(path) ? path : folder + sep + path;
}

/** Where a path leads, or would once the file is created. */
export function realLocation(path: string, budget = { links: MAX_LINKS }): string {
  if (existsSync(path)) return realpathSync.native(path);
  if (dirname(path) === path) return path;
  const folder = realLocation(dirname(path), budget);
  const location = join(folder, basename(path));
  if (!lstatSync(location, { throwIfNoEntry: false })?.isSymbolicLink()) return location;
  if (budget.links-- === 0) throw new Error("Too many symbolic links.");
  return realLocation(from(folder, readlinkSync(location)), budget);
}

export function contains(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);
}

// A file that does not exist yet keeps the letter case that it was typed in.
const fold = (path: string): string => (IGNORES_CASE ? path.normalize().toLowerCase() : path);

function isProtected(location: string, { home, policyFile, readOnly }: PathScope): boolean {
  const path = fold(location);
  const realHome = home && fold(realLocation(home));
  // A recursive search, move or delete of a folder reaches everything in it.
  if (realHome && (contains(realHome, path) || contains(path, realHome))) return true;
  if (policyFile === undefined) return false;
  const realPolicy = fold(realLocation(policyFile));
  return readOnly ? path === realPolicy : contains(path, realPolicy);
}

function checkPath(path: string, scope: PathScope): CheckedValue | ArgumentRefusal {
  if (path.length > MAX_PATH_LENGTH || path.split(sep).length > MAX_PATH_PARTS) return UNRESOLVABLE;
  if (/^~([/\\]|$)/.test(path)) return OUTSIDE;
  const root = realLocation(scope.root);
  const location = realLocation(from(root, path));
  if (!contains(root, location)) return OUTSIDE;
  if (isProtected(location, scope)) return PROTECTED;
  return { given: location, judged: relative(root, location).replaceAll(sep, "/") || "." };
}

/** `root` is absolute. A path that passes is `given` as its real, absolute location. */
export function pathGuard(scope: PathScope): ArgumentCheck {
  return (value) => {
    if (typeof value !== "string") return NOT_A_PATH;
    try {
      return checkPath(value, scope);
    } catch {
      return UNRESOLVABLE;
    }
  };
}

/** Refuses only what is protected, wherever the workspace is. "around" also refuses the folders that hold it. */
export function protectionGuard(scope: PathScope, reach: "inside" | "around"): ArgumentCheck {
  return (value) => {
    if (typeof value !== "string") return NOT_A_PATH;
    if (value.length > MAX_PATH_LENGTH) return UNRESOLVABLE;
    try {
      const location = realLocation(from(scope.root, value.replace(/^~(?=[/\\]|$)/, homedir)));
      const holdsHome =
        scope.home !== undefined && contains(fold(location), fold(dirname(realLocation(scope.home))));
      const reached =
        reach === "around"
          ? isProtected(location, scope)
          : !holdsHome && isProtected(location, { ...scope, readOnly: true });
      return reached ? PROTECTED : { given: location, judged: location };
    } catch {
      return UNRESOLVABLE;
    }
  };
}
