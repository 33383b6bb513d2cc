// Decides what a command sees of the file system. The back ends and the container only translate it.
import { existsSync, mkdirSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { invalidOption, messageOf } from "../../errors.js";
import { resolveHome } from "../../store/home.js";
import type { JailOptions } from "../jail.js";
import { hostPackagesIn, RUN_BY_HOST } from "./host-code.js";
import { entryAt, foldersBetween, isWithin } from "./paths.js";
import type { Toolchain } from "./toolchains/index.js";

const MAX_LINKS = 40;

export interface Mount {
  /** `empty` is a folder in memory. */
  access: "read" | "write" | "empty" | "hideFile" | "hideFolder";
  path: string;
  /** What is shown at `path`, if that is another place. */
  source?: string;
  /** It is the operating system's, outside the workspace, so a sandbox that waits need not notice its replacement. */
  isSystem?: boolean;
}

export interface Layout {
  workspace: string | undefined;
  environment: Toolchain["environment"];
  /** The mounts for a command that starts now, outermost first. `more` has the last word, but for what is hidden. */
  mounts(more?: readonly Mount[]): Mount[];
}

function existing(path: string, option: string): string {
  try {
    return realpathSync(path);
  } catch (cause) {
    throw invalidOption(`The option "${option}" names a path that cannot be opened: ${messageOf(cause)}`);
  }
}

/** Where a path leads, whether or not it exists. No mount can hold a link in place, so the workspace may have none. */
function locate(path: string, workspace: string | undefined, links = 0): string {
  if (path === dirname(path)) return path;
  const parent = locate(dirname(path), workspace, links);
  const place = join(parent, basename(path));
  if (!entryAt(place)?.isSymbolicLink()) return place;
  if (isWithin(place, workspace)) {
    throw invalidOption(`${place} is a link that a command could replace. Name the place that it leads to.`);
  }
  if (links === MAX_LINKS) throw invalidOption(`${place} is a loop of links.`);
  return locate(resolve(parent, readlinkSync(place)), workspace, links + 1);
}

/** Covers a hidden place wherever the visible mounts show it. */
function cover(place: string, visible: Mount[], realPaths: Map<string, string>): Mount[] {
  const views = visible.flatMap(({ path }) => {
    const real = realPaths.get(path) ?? path;
    return isWithin(place, real) ? [join(path, relative(real, place))] : [];
  });
  if (views.length === 0) return [];
  if (!entryAt(place)) {
    // A mount needs something to stand on; without one, a command could create the path itself.
    try {
      mkdirSync(place, { recursive: true, mode: 0o700 });
    } catch (cause) {
      if (!visible.some(({ access, path }) => access === "write" && isWithin(place, path))) return [];
      throw invalidOption(`${place} cannot be hidden: ${messageOf(cause)}`);
    }
  }
  const access = statSync(place).isDirectory() ? "hideFolder" : "hideFile";
  return [...new Set(views)].map((path) => ({ access, path }));
}

/** A mount point cannot be renamed, so mounting each folder above a guarded path keeps that path in place. */
function pins(workspace: string, guards: Mount[]): Mount[] {
  const folders = new Set(guards.flatMap(({ path }) => foldersBetween(workspace, path)));
  const inside = guards.filter(({ path }) => isWithin(path, workspace));
  return [...folders]
    .filter((folder) => !inside.some(({ path }) => isWithin(folder, path)))
    .map((path) => ({ access: "write", path }));
}

const isPlain = (path: string): boolean => entryAt(path)?.isSymbolicLink() === false;

/** What the host runs from a workspace, which commands therefore cannot write. */
function frozenIn(workspace: string): string[] {
  return [...RUN_BY_HOST.map((name) => join(workspace, name)), ...hostPackagesIn(workspace)].filter(isPlain);
}

/** What a jail fixes when it opens, besides its options. One that opened on other facts may show more than a new one. */
export function surroundingsOf({ workspaceRoot, readOnly = [] }: JailOptions): unknown[] {
  const real = (path: string): string | undefined => (existsSync(path) ? realpathSync(path) : undefined);
  const workspace = workspaceRoot && real(workspaceRoot);
  const frozen = workspace && statSync(workspace).isDirectory() && frozenIn(workspace);
  const { PATH, CALLSEAL_CONTAINER_ENGINE } = process.env;
  return [workspace, frozen, readOnly.map(real), resolveHome(undefined), PATH, CALLSEAL_CONTAINER_ENGINE];
}

/** Without `findToolchain`, none of this machine's programs are shown. */
export function openLayout(
  { workspaceRoot, readOnly = [], hidden = [] }: JailOptions,
  findToolchain = (_workspace: string | undefined): Toolchain => ({
    readable: [],
    system: [],
    environment: {},
  }),
): Layout {
  const workspace = workspaceRoot === undefined ? undefined : existing(workspaceRoot, "workspaceRoot");
  if (workspace !== undefined && (workspace === "/" || !statSync(workspace).isDirectory())) {
    throw invalidOption('The option "workspaceRoot" must be a folder, and not the root of the file system.');
  }
  const toolchain = findToolchain(workspace);
  const secrets = [resolveHome(undefined), ...hidden].map((path) => resolve(path));
  const shared = readOnly.flatMap((path) => {
    existing(path, "readOnly");
    const place = locate(resolve(path), workspace);
    return isWithin(place, workspace) ? [place] : [place, resolve(path)];
  });
  const realPaths = new Map([...toolchain.readable, ...shared].map((path) => [path, realpathSync(path)]));
  // Chosen once: a name that commands were ever free to change could turn into a link while it is being mounted.
  const frozen = workspace ? frozenIn(workspace) : [];
  const system = new Set(
    toolchain.system.filter((path) => !isWithin(path, workspace) && !shared.includes(path)),
  );

  function arrange(places: string[], plain: string[], more: readonly Mount[]): Mount[] {
    const isHidden = (path: string): boolean => places.some((place) => isWithin(path, place));
    if (workspace && isHidden(workspace))
      throw invalidOption(`The workspace ${workspace} lies in a hidden folder.`);
    const visible: Mount[] = [...realPaths.keys(), ...plain]
      .filter((path) => !isHidden(realPaths.get(path) ?? path))
      .map((path) => ({ access: "read", path, isSystem: system.has(path) }));
    if (workspace) visible.unshift({ access: "write", path: workspace });
    const covers = [...new Set(places)]
      .filter((place) => !places.some((other) => other !== place && isWithin(place, other)))
      .flatMap((place) => cover(place, visible, realPaths));
    const added = more.filter(({ path }) => !isHidden(path));
    const guards = [...visible.filter(({ access }) => access === "read"), ...added, ...covers];
    const all = [...visible, ...added, ...covers, ...(workspace ? pins(workspace, guards) : [])];
    // The last word on a path holds, so a workspace that is also in `readOnly` cannot be written.
    const unique = new Map(all.map((mount) => [mount.path, mount]));
    return [...unique.values()].sort((a, b) => a.path.length - b.path.length);
  }

  let last: { facts: string; mounts: readonly Mount[] } | undefined;

  /** It looks at the disk each time, and arranges the mounts anew only if something there has changed. */
  function mounts(more: readonly Mount[] = []): Mount[] {
    const places = secrets.map((path) => locate(path, workspace));
    const plain = frozen.filter(isPlain);
    const look = (): string => JSON.stringify([places, places.map((at) => entryAt(at)?.mode), plain, more]);
    const facts = look();
    if (last?.facts === facts) return [...last.mounts];
    const arranged = arrange(places, plain, more);
    // Arranging may have made a folder, which has to be made again if it goes.
    last = look() === facts ? { facts, mounts: arranged } : undefined;
    return [...arranged];
  }

  return { workspace, environment: toolchain.environment, mounts };
}

/** Changes when a mounted file is replaced, which silently removes the mount from a sandbox that is waiting. */
export function stampOf(mounts: Mount[]): string {
  let stamp = "";
  for (const { access, path, source = path, isSystem } of mounts) {
    const entry = isSystem ? undefined : entryAt(source);
    stamp += `${access}\0${path}\0${source}\0${entry && `${entry.dev} ${entry.ino} ${entry.birthtimeMs}`}\0`;
  }
  return stamp;
}
