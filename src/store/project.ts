// Each project that uses the default home is an agent of its own, with its own ledger, limits and requests.
import { createHash, randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { hostname } from "node:os";
import { basename, dirname, isAbsolute, join, sep } from "node:path";
import { homeFiles } from "./home.js";
import { ensureKeyFile, type KeyFile, readKeyFile } from "./key-file.js";
import { first, run, type SqlTask } from "./sql.js";

export interface Project {
  /** `name` is a package's or the option's, `folder` an application with neither, and `coding` the coding agent's folder. */
  by: "name" | "folder" | "coding";
  value: string;
}

interface Package {
  folder: string;
  name?: unknown;
  dependencies?: Record<string, unknown>;
}

function realPath(path: string): string {
  // `node app` names a file that does not exist, since Node adds the extension.
  if (existsSync(path)) return realpathSync.native(path);
  return path === dirname(path) ? path : join(realPath(dirname(path)), basename(path));
}

function readPackage(folder: string): Package | undefined {
  try {
    return { ...JSON.parse(new TextDecoder().decode(readFileSync(join(folder, "package.json")))), folder };
  } catch {
    return undefined;
  }
}

/** The nearest package at or above `path`. One that only sets `type`, as in a build's folder, gives way to a real one. */
function packageAround(path: string): Package | undefined {
  const found = readPackage(path);
  if (found?.name || found?.dependencies || path === dirname(path)) return found;
  return packageAround(dirname(path)) ?? found;
}

/** The package around `path`, or else `folder`. */
export function projectAt(path: string, folder = path): Project {
  const found = packageAround(path);
  if (found?.name && typeof found.name === "string") return { by: "name", value: found.name };
  return { by: "folder", value: found?.folder ?? folder };
}

function findProject(): Project {
  const [, given = ""] = process.argv;
  if (!isAbsolute(given)) return projectAt(realPath(process.cwd()));
  const script = realPath(given);
  // An installed program that does not itself use callseal, such as a framework, runs the project that it is started in.
  const isLauncher =
    script.split(sep).includes("node_modules") && !packageAround(script)?.dependencies?.callseal;
  if (isLauncher) return projectAt(realPath(process.cwd()));
  return projectAt(script, existsSync(join(script, "index.js")) ? script : dirname(script));
}

let running: Project | undefined;

/** The project that this process runs. It is found once, so a later `chdir` or edit changes nothing. */
export function runningProject(): Project {
  running ??= findProject();
  return running;
}

/** A hash fits any name into a file's name, and keeps apart those that differ only in case. */
function idOf({ by, value }: Project): string {
  return createHash("sha256")
    .update(JSON.stringify([by, value]))
    .digest("hex");
}

/** Where a project's key is, unless it has the home's first agent. */
export function ownKeyFile(home: string, project: Project): string {
  return join(homeFiles(home).agents, `${idOf(project)}.json`);
}

/** The key file of a project's agent. It may not exist yet. */
export function* keyFileOf(home: string, project: Project): SqlTask<string> {
  const owner = yield* first<{ value: string }>`select value from settings where name = 'first_project'`;
  return owner?.value === idOf(project) ? homeFiles(home).agentKey : ownKeyFile(home, project);
}

export function* agentIdOf(home: string, project: Project): SqlTask<string | undefined> {
  const file = yield* keyFileOf(home, project);
  return existsSync(file) ? readKeyFile(file).agentId : undefined;
}

/** The ids of the agents whose keys are in `home`. */
export function agentsIn(home: string): string[] {
  return agentKeysIn(home).map(({ agentId }) => agentId);
}

export function agentKeysIn(home: string): Required<KeyFile>[] {
  const { agentKey, agents } = homeFiles(home);
  const others = existsSync(agents) ? readdirSync(agents).filter((name) => name.endsWith(".json")) : [];
  const files = [agentKey, ...others.map((name) => join(agents, name))].filter(existsSync);
  return files.map(readKeyFile).filter((key): key is Required<KeyFile> => Boolean(key.agentId));
}

/** Gives the home's agent to the first application that asks. Run in a write, so that a race has one winner. */
export function* claimKeyFile(home: string, project: Project): SqlTask<string> {
  if (project.by !== "coding" && !existsSync(ownKeyFile(home, project))) {
    yield* run`insert into settings (name, value) values ('first_project', ${idOf(project)})
      on conflict (name) do nothing`;
  }
  return yield* keyFileOf(home, project);
}

export function labelOf(name: string | undefined): string | undefined {
  return name
    ?.match(/[a-z\d]+/gi)
    ?.join("-")
    .slice(0, 40);
}

/** Reads an agent's key, making it first if need be. A new agent's id starts with its project's name. */
export function ensureAgentKey(path: string, project: Project | undefined): KeyFile {
  const name = project && (project.by === "name" ? project.value : basename(project.value));
  const label = labelOf(name) ?? hostname();
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const suffix = randomBytes(project ? 6 : 3).toString("hex");
  return ensureKeyFile(path, `${project?.by === "coding" ? "coding-" : ""}${label}-${suffix}`);
}
