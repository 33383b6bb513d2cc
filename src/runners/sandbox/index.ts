import { CallsealError, invalidOption } from "../../errors.js";
import type { Jail } from "../jail.js";
import { checkExec } from "../options.js";
import { confinement } from "./bubblewrap.js";
import { openLayout } from "./layout.js";
import { listsHosts, type SandboxOptions, settingsOf } from "./options.js";
import { Sandbox } from "./sandbox.js";
import { CLOSE_INHERITED, SHELL, setLimits } from "./shell.js";
import { findToolchain } from "./toolchains/index.js";

export type { SandboxOptions } from "./options.js";

/**
 * Runs each shell command in a fresh sandbox. It throws on a bad option, and starts nothing until the first command.
 *
 * @example
 * const sandbox = createSandbox({ workspaceRoot: "./workspace" });
 * const { stdout } = await sandbox.exec("ls", { timeoutMs: 5000 });
 */
export function createSandbox(options: SandboxOptions = {}): Jail {
  const settings = settingsOf(options);
  let sandbox: Sandbox | undefined;
  let closed = false;

  function requireOpen(): void {
    if (closed) throw new CallsealError("closed", "The sandbox is closed.");
  }

  return {
    async exec(command, execOptions = {}) {
      requireOpen();
      checkExec(command, execOptions);
      sandbox ??= new Sandbox(settings);
      return sandbox.exec(command, execOptions).finally(requireOpen);
    },
    async close() {
      closed = true;
      await sandbox?.close();
    },
  };
}

/**
 * What to spawn so that a long-lived program, such as a stdio server, runs in bubblewrap. The caller owns the process,
 * so only the kernel's limits apply.
 *
 * @example
 * const { command, args } = sandboxCommand({ readOnly: ["./server"] }, ["node", resolve("server/main.js")]);
 * const server = spawn(command, args);
 */
export function sandboxCommand(
  options: SandboxOptions,
  argv: readonly string[],
): { command: string; args: string[] } {
  const settings = settingsOf(options);
  if (options.backend === "sandbox-runtime" || listsHosts(settings)) {
    throw invalidOption("sandboxCommand works with the bubblewrap back end only, and reaches no host.");
  }
  if (!Array.isArray(argv) || argv.length === 0)
    throw invalidOption("sandboxCommand needs a program to run.");
  const layout = openLayout(settings, findToolchain);
  const confine = confinement(settings, layout)(layout.mounts());
  const limited = [...SHELL, `${CLOSE_INHERITED}; ${setLimits(settings)}; exec "$@"`, "sandbox", ...argv];
  // The sandbox can read the environment that bubblewrap itself started with. A new session keeps it off the terminal.
  return { command: "/usr/bin/env", args: ["-i", ...confine, "--new-session", "--", ...limited] };
}
