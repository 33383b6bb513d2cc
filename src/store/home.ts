import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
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

export function homeFiles(home: string): { database: string; agentKey: string; serviceKey: string } {
  return {
    database: join(home, "callseal.db"),
    agentKey: join(home, "agent-key.json"),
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
