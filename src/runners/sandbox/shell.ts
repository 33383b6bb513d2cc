// The shell that runs a command, and the lines that come before it.
import { existsSync } from "node:fs";
import { constants } from "node:os";
import { quote } from "../quote.js";
import type { Settings } from "./options.js";

/** Node reserves most of this at start-up without using it. The watchdog holds a lower limit. */
const MIN_DATA_MB = 1024;

/** No other shell will do: the policy read the command as bash does. */
export const BASH = ["/usr/bin/bash"].find(existsSync) ?? "/bin/bash";
/** Without `--norc`, bash takes a socket on its input for a remote login and reads start-up files. */
export const SHELL = [BASH, "--norc", "-c"] as const;

/** For what starts a sandbox, whose environment the sandbox can read. A session of its own has no terminal. */
export const HOST_SPAWN = { cwd: "/", env: { PATH: "/usr/bin:/bin" }, detached: true };

/** Says with an empty line that the sandbox stands, then runs what arrives on descriptor 3. */
export const AWAIT_COMMAND =
  process.platform === "linux"
    ? 'echo; read -r -N 2147483647 -u 3; eval "$REPLY"' // Saves a process. The bash of macOS has no -N.
    : 'echo; eval "$(cat <&3)"';

/** A descriptor that this process inherited from its own parent would otherwise be open in the sandbox. */
export const CLOSE_INHERITED = `for fd in /dev/fd/*; do fd=\${fd##*/}; if ((fd > 3)); then eval "exec $fd>&-"; fi; done`;

/** In braces, a message cut short by the death of the parent is a syntax error. The space stops a leading `-` being an option. */
export function commandMessage(command: string): string {
  return `exec 3<&-; { eval ${quote(` ${command}`)}; }`;
}

/** Setting a limit fails only where a stricter one already holds. */
export function setLimits({ memoryMb, maxProcesses }: Settings): string {
  const limits = ["ulimit -c 0", `ulimit -d ${Math.max(memoryMb, MIN_DATA_MB) * 1024}`];
  // macOS counts all of the user's processes against this one.
  if (process.platform === "linux") limits.push(`ulimit -u ${maxProcesses}`);
  return `{ ${limits.join("; ")}; } 2>/dev/null`;
}

/** As a shell reports it. */
export function exitCodeOf(code: number | null, signal: NodeJS.Signals | null): number {
  return code ?? 128 + constants.signals[signal ?? "SIGKILL"];
}
