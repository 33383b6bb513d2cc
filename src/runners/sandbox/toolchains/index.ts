// What a command may read of the machine: its programs, their settings, and the toolchains that the user installed.
import { existsSync, realpathSync } from "node:fs";
import { delimiter, dirname, isAbsolute, resolve } from "node:path";
import { isWithin } from "../paths.js";
import { installationsBehind, managedToolchains, pythonsOf } from "./installations.js";
import { systemSettings } from "./settings.js";

const SYSTEM_FOLDERS = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"];
const SYSTEM_PATH = ["/usr/local/bin", "/usr/bin", "/bin"];

export interface Toolchain {
  readable: string[];
  /** The part of `readable` that is the operating system's own. */
  system: string[];
  environment: Record<string, string>;
}

export function findToolchain(workspace: string | undefined): Toolchain {
  // A command could have written whatever is in the workspace, so nothing there may widen the view.
  const isOutside = (path: string): boolean =>
    existsSync(path) && !isWithin(path, workspace) && !isWithin(realpathSync(path), workspace);
  const isSystem = (path: string): boolean => SYSTEM_FOLDERS.some((folder) => isWithin(path, folder));
  const isOwn = (path: string): boolean => !isSystem(path) && isOutside(path);
  const node = realpathSync(process.execPath);
  const onPath = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
  const folders = [...new Set([...onPath.map((folder) => resolve(folder)), ...SYSTEM_PATH])];
  const managed = managedToolchains();
  const own = [
    ...installationsBehind(folders.filter(isOutside), [node], isOutside),
    ...managed.folders,
    ...(workspace ? pythonsOf(workspace, isOutside) : []),
  ].filter(isOwn);
  const outermost = own.filter((path) => !own.some((other) => other !== path && isWithin(path, other)));
  const system = [...SYSTEM_FOLDERS, ...systemSettings()].filter(existsSync);
  const readable = [...new Set([...system, ...outermost])];
  const isShown = (folder: string): boolean =>
    isWithin(folder, workspace) ||
    readable.some((path) => isWithin(folder, path) || dirname(path) === folder);
  const path = folders.filter(isShown);
  const nodeFolder = path.includes(dirname(node)) ? [] : [dirname(node)];
  return {
    readable,
    system,
    environment: { ...managed.variables, PATH: [...nodeFolder, ...path].join(":"), LANG: "C.UTF-8" },
  };
}
