import { execFile } from "node:child_process";
import { accessSync, constants, statSync } from "node:fs";
import { promisify } from "node:util";
import { messageOf } from "../errors.js";
import { createSandbox, type SandboxOptions } from "../runners/sandbox/index.js";
import { findProgram } from "../runners/sandbox/paths.js";
import { checkStoreOptions } from "../service/open.js";
import { resolveHome } from "../store/home.js";
import { agentsIn } from "../store/project.js";
import { serviceKey } from "../store/service-key.js";
import { printable } from "../visible.js";
import { type HomeOption, storeOf } from "./home.js";

const TIMEOUT_MS = 15_000;

/** Says what it found, or throws what is wrong and what to do. */
type Check = () => string | Promise<string>;
type NamedCheck = [name: string, required: boolean, check: Check];

function checkNode(): string {
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
  if (major > 20 || (major === 20 && minor >= 19)) return process.version;
  throw new Error(`${process.version} is too old. Install Node 20.19 or later.`);
}

function checkHome(home: string): string {
  const entry = statSync(home, { throwIfNoEntry: false });
  if (!entry) return `${home} (made on first use)`;
  if (!entry.isDirectory()) throw new Error(`${home} is not a folder. Check --home or CALLSEAL_HOME.`);
  accessSync(home, constants.R_OK | constants.W_OK);
  if (process.platform !== "win32" && entry.mode & 0o077) {
    throw new Error(`${home} is open to other users. Close it with chmod 700.`);
  }
  const agents = agentsIn(home);
  return agents.length > 1 ? `${home} (agents: ${agents.join(", ")})` : home;
}

async function checkSqlite(): Promise<string> {
  const connection = (await import("../store/sqlite-connection.js")).connect(":memory:");
  connection.close();
  return connection.driver;
}

/** It never migrates the database, which would lock out replicas of an older version. */
async function checkPostgres(url: string, key: string | undefined): Promise<string> {
  checkStoreOptions({ database: url });
  const { hasTables, reachPostgres } = await import("../store/postgres.js");
  let found = "reached CALLSEAL_DATABASE (its tables are made on first use)";
  const database = await reachPostgres(url, async (opened) => {
    if (!(await hasTables(opened))) return;
    await serviceKey(opened, key);
    found = "opened CALLSEAL_DATABASE with its key";
  });
  await database.close();
  return found;
}

async function checkSandbox(backend: SandboxOptions["backend"]): Promise<string> {
  const sandbox = createSandbox({ backend });
  const result = await sandbox.exec("true", { timeoutMs: TIMEOUT_MS }).finally(() => sandbox.close());
  if (result.exitCode === 0) return "ran a confined command";
  throw new Error(`A confined command ended with code ${result.exitCode}. ${result.stderr.trim()}`);
}

async function checkEngine(name: string, install: string): Promise<string> {
  const program = findProgram(name);
  if (program === undefined) throw new Error(`Not installed. Install it with: ${install}`);
  const { stdout } = await promisify(execFile)(program, ["--version"], { timeout: TIMEOUT_MS });
  return `${stdout.trim()} is installed; no container was started`;
}

/** Fails only on what every use needs. Each runner is optional. */
export async function doctor(options: HomeOption): Promise<void> {
  const store: NamedCheck[] = [
    ["home", true, () => checkHome(resolveHome(options.home))],
    ["SQLite", true, checkSqlite],
  ];
  const { database, key } = options.home === undefined ? storeOf({}) : {};
  if (database) store.push(["PostgreSQL", true, () => checkPostgres(database, key)]);
  const checks: NamedCheck[] = [
    ["Node", true, checkNode],
    ...store,
    ["bubblewrap", false, () => checkSandbox("bubblewrap")],
    ["sandbox-runtime", false, () => checkSandbox("sandbox-runtime")],
    [
      "Docker",
      false,
      () => checkEngine("docker", "sudo apt install docker.io (macOS: brew install --cask docker)"),
    ],
    ["Podman", false, () => checkEngine("podman", "sudo apt install podman (macOS: brew install podman)")],
  ];
  for (const [name, required, check] of checks) {
    const report = (mark: string, text: string): void =>
      console.log(`${mark.padEnd(4)}${name.padEnd(17)}${printable(text.replace(/\s+/g, " "))}`);
    try {
      report("ok", await check());
    } catch (error) {
      report("no", messageOf(error));
      if (required) process.exitCode = 1;
    }
  }
}
