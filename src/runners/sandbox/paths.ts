import { accessSync, constants, lstatSync, realpathSync, type Stats, statSync } from "node:fs";
import { delimiter, dirname, isAbsolute, join, sep } from "node:path";

/** True for the folder itself too. Both paths are absolute and normalised. */
export function isWithin(path: string, folder: string | undefined): boolean {
  if (folder === undefined || !path.startsWith(folder)) return false;
  return path.length === folder.length || path[folder.length] === sep || folder.endsWith(sep);
}

/** What is at a path, without following a last link; nothing when this user cannot reach it. */
export function entryAt(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** The folders that lie strictly between a folder and a path inside it, outermost first. */
export function foldersBetween(folder: string, path: string): string[] {
  const parent = dirname(path);
  return parent === folder || !isWithin(parent, folder) ? [] : [...foldersBetween(folder, parent), parent];
}

/** Searches `PATH`, but never the workspace: what is found runs on the host, and commands can write there. */
export function findProgram(name: string, workspace?: string): string | undefined {
  const folders = [...(process.env.PATH ?? "").split(delimiter), "/usr/bin", "/bin"].filter(isAbsolute);
  return folders
    .map((folder) => join(folder, name))
    .find((file) => {
      try {
        accessSync(file, constants.X_OK);
        const places = [file, realpathSync(dirname(file)), realpathSync(file)];
        return statSync(file).isFile() && !places.some((place) => isWithin(place, workspace));
      } catch {
        return false;
      }
    });
}
