// How a stdio server is started, so that it inherits only the variables that are listed for it.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { StdioServer } from "../server.js";

interface Launch {
  command: string;
  args: string[];
  env?: Record<string, string>;
}

/** The MCP client adds these to whatever environment it is given. */
const ADDED_BY_CLIENT = ["HOME", "LOGNAME", "SHELL", "TERM", "USER"];

export function inherited(names: readonly string[]): [name: string, value: string][] {
  return Object.entries(process.env).filter((entry): entry is [string, string] => names.includes(entry[0]));
}

function plainLaunch({ command, args = [], env: names = [] }: StdioServer): Launch {
  const env = Object.fromEntries(inherited(names));
  if (process.platform === "win32") return { command, args: [...args], env };
  const unset = ADDED_BY_CLIENT.filter((name) => !names.includes(name)).flatMap((name) => ["-u", name]);
  return { command: "/usr/bin/env", args: [...unset, command, ...args], env };
}

/** Calls `start` with what to spawn. The server must be running by the time `start` settles. */
export async function withLaunch<Result>(
  server: StdioServer,
  hidden: readonly string[],
  start: (launch: Launch) => Promise<Result>,
): Promise<Result> {
  const { command, args = [], env = [], sandbox } = server;
  if (!sandbox) return start(plainLaunch(server));
  const { sandboxCommand } = await import("../../runners/sandbox/index.js");
  const { settingsOf } = await import("../../runners/sandbox/options.js");
  const settings = settingsOf(sandbox);
  // The sandbox clears the environment, and every user can read a command line. So values go by a private file.
  const folder = mkdtempSync(join(tmpdir(), "callseal-mcp-"));
  try {
    const file = join(folder, "environment");
    const lines = inherited(env).map(([name, value]) => `export ${name}='${value.replaceAll("'", "'\\''")}'`);
    writeFileSync(file, lines.join("\n"), { mode: 0o600 });
    return await start(
      sandboxCommand(
        { ...settings, readOnly: [...settings.readOnly, folder], hidden: [...settings.hidden, ...hidden] },
        ["/bin/sh", "-c", '. "$0" && exec "$@"', file, command, ...args],
      ),
    );
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
