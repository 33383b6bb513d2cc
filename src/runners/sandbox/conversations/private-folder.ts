// Where this process keeps what outlasts a command. Only its user can enter, and it goes when the process does.
import { spawn, spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isDead, pidNamespace } from "../../process/liveness.js";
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

function removeLeftovers(parent: string, prefix: string): void {
  for (const name of readdirSync(parent)) {
    const pid = name.startsWith(prefix) && /^(\d+)-\w{6}$/.exec(name.slice(prefix.length))?.[1];
    const entry = pid && isDead(Number(pid)) ? entryAt(join(parent, name)) : undefined;
    if (entry?.isDirectory() && entry.uid === process.getuid?.()) void removeFolder(join(parent, name));
  }
}

export function privateFolder(): string {
  if (folder && existsSync(folder)) return folder;
  const [parent, prefix] = [realpathSync(tmpdir()), `callseal-${pidNamespace().replace(/\D/g, "")}-`];
  removeLeftovers(parent, prefix);
  const made = mkdtempSync(join(parent, `${prefix}${process.pid}-`));
  process.once("exit", () => spawnSync(BASH, removing(made), { ...HOST_SPAWN, stdio: "ignore" }));
  folder = made;
  return made;
}

export function newPrivateFolder(kind: string): string {
  return mkdtempSync(join(privateFolder(), `${kind}-`));
}
