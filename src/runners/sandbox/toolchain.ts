// The system's programs, and the user's own Node and Python wherever a version manager put them.
import { spawnSync } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { findProgram, isWithin } from "./paths.js";

const SYSTEM_FOLDERS = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"];
/** The rest of /etc can hold passwords and tokens, which root reads even without capabilities. */
const SYSTEM_SETTINGS = [
  "alternatives",
  "fonts",
  "group",
  "ld.so.cache",
  "localtime",
  "os-release",
  "passwd",
  "pki/ca-trust",
  "pki/tls/certs",
  "ssl/certs",
  "ssl/openssl.cnf",
].map((name) => `/etc/${name}`);
const SYSTEM_PATH = ["/usr/local/bin", "/usr/bin", "/bin"];
const INSTALLED_PARTS = ["bin", "lib", "lib64", "include", "pyvenv.cfg"];
const ASK_PYTHON = "import sys; print(sys.executable, sys.prefix, sys.base_prefix, sep='\\n')";

export interface Toolchain {
  readable: string[];
  /** The value of `PATH` inside. */
  path: string;
}

const isSystem = (path: string): boolean => SYSTEM_FOLDERS.some((folder) => isWithin(path, folder));

/** An installation's programs and libraries. The home folder and `~/.local` hold much else, so they give none. */
function partsOf(prefix: string): string[] {
  if (isWithin(join(homedir(), ".local"), prefix)) return [];
  return INSTALLED_PARTS.map((part) => join(prefix, part));
}

/** Only Python can say what a shim or a virtual environment stands for. */
function locatePython(workspace: string | undefined): string[] {
  const python = findProgram("python3", workspace);
  if (python === undefined || isSystem(python)) return [];
  const { status, stdout } = spawnSync(python, ["-I", "-c", ASK_PYTHON], {
    cwd: isWithin(process.cwd(), workspace) ? "/" : undefined,
    env: { ...process.env, PATH: [dirname(python), ...SYSTEM_PATH].join(":") },
    encoding: "utf8",
    timeout: 10_000,
  });
  return status === 0 ? stdout.trim().split("\n") : [];
}

export function findToolchain(workspace: string | undefined): Toolchain {
  const node = realpathSync(process.execPath);
  const [python, ...pythonPrefixes] = locatePython(workspace);
  const programs = python ? [python, node] : [node];
  const parts = [dirname(dirname(node)), ...pythonPrefixes].flatMap(partsOf);
  const loose = programs.filter((program) => !parts.some((part) => isWithin(program, part)));
  const own = [...parts, ...loose].filter((path) => !isSystem(path) && !isWithin(path, workspace));
  const folders = programs.map(dirname).filter((folder) => !SYSTEM_PATH.includes(folder));
  return {
    readable: [...new Set([...SYSTEM_FOLDERS, ...SYSTEM_SETTINGS, ...own])].filter(existsSync),
    path: [...folders, ...SYSTEM_PATH].join(":"),
  };
}
