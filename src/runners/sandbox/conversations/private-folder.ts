// Where this process keeps what outlasts a command. Only its user can enter, and it goes when the process does.
import { spawn, spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, readlinkSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { entryAt } from "../paths.js";
import { BASH, HOST_SPAWN } from "../shell.js";

/** Neither program follows a link. A command may have taken away the rights that removing needs. */
const REMOVE = 'rm -rf -- "$1" 2>/dev/null || { chmod -R u+rwX -- "$1"; rm -rf -- "$1"; }';
const removing = (path: string): string[] => ["--norc", "-c", REMOVE, "remove", path];

let folder: string | undefined;

export function removeFolder(path: string): Promise<void> {
  const child = spawn(BASH, removing(path), { ...HOST_SPAWN, stdio: "ignore" });
  return new Promise((resolve) => child.on("close", () => resolve()).on("error", () => resolve()));
}

/** A process id means something only in its own namespace. */
function ownPrefix(): string {
  const namespace = existsSync("/proc/self/ns/pid") ? readlinkSync("/proc/self/ns/pid") : "";
  return `callseal-${namespace.replace(/\D/g, "")}-`;
}

function hasEnded(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return Object(error).code === "ESRCH";
  }
}

function removeLeftovers(parent: string, prefix: string): void {
  for (const name of readdirSync(parent)) {
    const pid = name.startsWith(prefix) && /^(\d+)-\w{6}$/.exec(name.slice(prefix.length))?.[1];
    const entry = pid && hasEnded(Number(pid)) ? entryAt(join(parent, name)) : undefined;
    if (entry?.isDirectory() && entry.uid === process.getuid?.()) void removeFolder(join(parent, name));
  }
}

export function privateFolder(): string {
  if (folder && existsSync(folder)) return folder;
  const [parent, prefix] = [realpathSync(tmpdir()), ownPrefix()];
  removeLeftovers(parent, prefix);
  const made = mkdtempSync(join(parent, `${prefix}${process.pid}-`));
  process.once("exit", () => spawnSync(BASH, removing(made), { ...HOST_SPAWN, stdio: "ignore" }));
  folder = made;
  return made;
}

export function newPrivateFolder(kind: string): string {
  return mkdtempSync(join(privateFolder(), `${kind}-`));
}
