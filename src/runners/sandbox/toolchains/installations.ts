// Toolchains outside the system's folders. Only their programs and libraries are shown, since credentials lie beside them.
import { existsSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { entryAt, isWithin } from "../paths.js";

type Admits = (path: string) => boolean;

const MAX_LINKS = 40;
const MAX_LOOSE = 32;
const MAX_FOLDERS = 500;
const MAX_SETTINGS_BYTES = 10_000;
const PARTS = ["bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg"];
/** More parts of an installation, by a file that tells its kind. */
const KINDS: Record<string, string[]> = {
  "pkg/tool": ["pkg", "src", "api", "VERSION", "go.env"],
  "bin/javac": ["conf", "jmods", "release"],
  "bin/m2.conf": ["boot", "conf/logging"],
  "conda-meta": ["share", "ssl/cacert.pem", "x86_64-conda-linux-gnu", "aarch64-conda-linux-gnu"],
  "bin/julia": ["share"],
  Cellar: ["Cellar", "opt", "share"],
  // pyenv, rbenv, asdf, mise and their like
  shims: ["shims", "versions", "version", "installs", "plugins", "pyenv.d", "rbenv.d"],
};

/** Where version managers keep toolchains, the variable that moves each, and the parts that hold no credential. */
const MANAGERS: [variable: string, inHome: string, parts: string[]][] = [
  // rustup stops if it can neither find nor make update-hashes.
  ["RUSTUP_HOME", ".rustup", ["toolchains", "settings.toml", "update-hashes"]],
  ["PYENV_ROOT", ".pyenv", ["versions"]],
  ["UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", ["."]],
  ["ASDF_DATA_DIR", ".asdf", ["installs"]],
  ["MISE_DATA_DIR", ".local/share/mise", ["installs"]],
  ["VOLTA_HOME", ".volta", ["tools"]],
  ["DOTNET_ROOT", ".dotnet", ["dotnet", "host", "packs", "sdk", "shared"]],
  ["JAVA_HOME", "", [...PARTS, "conf", "jmods", "release"]],
];
const CHOICES = ["RUSTUP_TOOLCHAIN", "PYENV_VERSION", "RBENV_VERSION", "NODENV_VERSION"];

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** The home folder and `~/.local` hold much else, so they give no libraries. */
function partsOf(prefix: string): string[] {
  const local = join(homedir(), ".local");
  if (isWithin(local, prefix)) return prefix === local ? [join(local, "bin")] : [];
  const more = Object.entries(KINDS).flatMap(([sign, parts]) =>
    existsSync(join(prefix, sign)) ? parts : [],
  );
  return [...PARTS, ...more].map((part) => join(prefix, part));
}

/** A path, and each place that it leads to in turn. */
function chainOf(path: string, links = 0): string[] {
  if (links === MAX_LINKS || !entryAt(path)?.isSymbolicLink()) return [path];
  return [path, ...chainOf(resolve(dirname(path), readlinkSync(path)), links + 1)];
}

/** The Python that a virtual environment was made from. */
function basePython(environment: string): string[] {
  const file = join(environment, "pyvenv.cfg");
  const entry = entryAt(file);
  if (!entry?.isFile() || entry.size > MAX_SETTINGS_BYTES) return [];
  const home = /^home *= *(.+?)\s*$/m.exec(readFileSync(file, "utf8"))?.[1];
  return home && isAbsolute(home) ? [join(home, "python3")] : [];
}

const holdsPrograms = (folder: string): boolean => /^(bin|shims)$/.test(basename(folder));

function aroundProgram(program: string): string[] {
  const prefix = dirname(dirname(program));
  const parts = holdsPrograms(dirname(program)) ? partsOf(prefix) : [];
  return [...parts, program];
}

/** In a folder that is no installation's, each program takes a mount. A long list of those, as on WSL, is left out. */
function entriesOnPath(folder: string): string[] {
  const names = namesIn(folder);
  return holdsPrograms(folder) || names.length <= MAX_LOOSE ? names.map((name) => join(folder, name)) : [];
}

/** What `programs`, and the programs in `folders`, need in order to run. */
export function installationsBehind(folders: string[], programs: string[], admits: Admits): string[] {
  const inFolders = folders
    // Those of other projects, which npm puts on the path, and the system's, which lead nowhere else.
    .filter((folder) => !/\/node_modules\/|^(\/usr)?\/s?bin$/.test(folder))
    // The user's own scripts are no toolchain, and may hold anything.
    .filter((folder) => ![folder, dirname(folder)].includes(homedir()))
    .flatMap(entriesOnPath)
    .filter((path) => entryAt(path)?.isSymbolicLink() || (entryAt(path)?.mode ?? 0) & 0o111)
    .filter((path) => !entryAt(path)?.isDirectory());
  const found = [...programs, ...inFolders].flatMap((program) => {
    const chain = chainOf(program);
    const isProgram = entryAt(chain.at(-1) ?? "")?.isFile();
    return isProgram && chain.every(admits) ? chain : [];
  });
  const byFolder = [...new Map(found.map((program) => [dirname(program), program])).values()];
  const bases = byFolder.flatMap((program) => basePython(dirname(dirname(program))));
  return [...new Set([...[...byFolder, ...bases].flatMap(aroundProgram), ...found])];
}

export function managedToolchains(): { folders: string[]; variables: Record<string, string> } {
  const roots = MANAGERS.flatMap(([variable, inHome, parts]) => {
    const root = process.env[variable] || (inHome && join(homedir(), inHome));
    return isAbsolute(root) && existsSync(root) ? [{ variable, root, parts }] : [];
  });
  return {
    folders: roots.flatMap(({ root, parts }) => parts.map((part) => resolve(root, part))),
    variables: Object.fromEntries([
      ...roots.map(({ variable, root }) => [variable, root]),
      ...CHOICES.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])),
    ]),
  };
}

const isPython = (prefix: string): boolean =>
  namesIn(join(prefix, "lib")).some((name) => existsSync(join(prefix, "lib", name, "os.py")));

/** The Pythons of a workspace's virtual environments. A command can make one name any folder, so only a real Python counts. */
export function pythonsOf(workspace: string, admits: Admits): string[] {
  const folders = namesIn(workspace)
    .map((name) => join(workspace, name))
    .filter((path) => entryAt(path)?.isDirectory())
    .slice(0, MAX_FOLDERS);
  return folders
    .flatMap((folder) => [folder, join(folder, ".venv"), join(folder, "venv")])
    .filter((folder) => entryAt(join(folder, "pyvenv.cfg")))
    .flatMap((folder) => [...basePython(folder), ...chainOf(join(folder, "bin", "python3"))])
    .map((program) => dirname(dirname(program)))
    .filter((prefix) => admits(prefix) && isPython(prefix))
    .flatMap(partsOf);
}
