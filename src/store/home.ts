import { existsSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { sha256 } from "#crypto";
import { CallsealError } from "../errors.js";

function dataFolder(): string {
  if (process.platform === "win32") return process.env.LOCALAPPDATA || join(homedir(), "AppData", "Local");
  if (process.platform === "darwin") return join(homedir(), "Library", "Application Support");
  return process.env.XDG_DATA_HOME || join(homedir(), ".local", "share");
}

/** The folder that holds keys and the database. */
export function resolveHome(home?: string): string {
  return resolve(home ?? (process.env.CALLSEAL_HOME || join(dataFolder(), "callseal")));
}

/** The default home is every project's. One that is named belongs to whoever named it. */
export function isDefaultHome(home?: string): boolean {
  return home === undefined && !process.env.CALLSEAL_HOME;
}

export function homeFiles(home: string): Record<"database" | "agentKey" | "agents" | "serviceKey", string> {
  return {
    database: join(home, "callseal.db"),
    agentKey: join(home, "agent-key.json"),
    agents: join(home, "agents"),
    serviceKey: join(home, "service-key.json"),
  };
}

/** For commands that only look: a mistyped folder must not pass as an empty, healthy one. */
export function requireHome(home: string, keyFile = homeFiles(home).serviceKey): void {
  const missing = [homeFiles(home).database, keyFile].find((path) => !existsSync(path));
  if (missing)
    throw new CallsealError(
      "not_found",
      `Nothing is stored here until an agent, enroll or serve has run: ${missing} does not exist. Check --home or CALLSEAL_HOME.`,
    );
}

/** Changes when an open file is removed or replaced. Its number is not given to another while it is open. */
export function identityOf(path: string): string {
  try {
    const { dev, ino } = statSync(path);
    return `${dev}:${ino}`;
  } catch {
    return "";
  }
}

/** Changes when a small file's text does. */
export function contentOf(path: string): string {
  try {
    return sha256(readFileSync(path, "latin1"));
  } catch {
    return "";
  }
}
