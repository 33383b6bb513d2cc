// Code in a workspace that the host runs or loads. What a tool wrote there would run unconfined.
import { existsSync, realpathSync } from "node:fs";
import { basename, dirname } from "node:path";
import { distFolder, ownFile } from "../../built-file.js";
import { isWithin } from "./paths.js";

const loadedFrom = new Set<string>();

/** Each node_modules folder that holds a path, innermost first. */
export function packageFoldersAround(path: string): string[] {
  const parent = dirname(path);
  if (parent === path) return [];
  return [...(basename(parent) === "node_modules" ? [parent] : []), ...packageFoldersAround(parent)];
}

export function ownPackageFolders(): string[] {
  return packageFoldersAround(distFolder() ?? ownFile());
}

/** Takes effect in sandboxes that have not yet run a command. */
export function addHostPackages(folder: string): void {
  loadedFrom.add(folder);
}

/** The real paths of those that lie in a workspace, which is a real path too. */
export function hostPackagesIn(workspace: string): string[] {
  const folders = [...ownPackageFolders(), ...loadedFrom].filter(existsSync);
  const real = new Set(folders.map((folder) => realpathSync.native(folder)));
  return [...real].filter((folder) => isWithin(folder, workspace));
}

/** The host runs what these say, unasked. All of `.git`, since its `commondir` file can redirect hooks and config. */
export const RUN_BY_HOST: readonly string[] = [
  ".git",
  ".githooks",
  ".husky",
  ".vscode",
  ".idea",
  ".envrc",
  ".mcp.json",
];
