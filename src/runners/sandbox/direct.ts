// Starts a sandbox as this process's own child, where the launcher does not serve.
import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { inBackground, type Started } from "./backend.js";
import { CLOSE_INHERITED, exitCodeOf, HOST_SPAWN, SHELL } from "./shell.js";

/** Node gives a child sockets, on which /dev/stdout and the like cannot be opened. This puts real pipes in between. */
const WITH_PIPES = 'exec "$@" < <(exec cat 2>&- 3<&-) > >(exec cat 3<&-) 2> >(exec cat >&2 3<&-)';

export async function startDirectly(argv: readonly string[]): Promise<Started> {
  const [bash, ...flags] = SHELL;
  const args = [...flags, `${CLOSE_INHERITED}; ${WITH_PIPES}`, "sandbox", ...argv];
  const child = spawn(bash, args, { ...HOST_SPAWN, stdio: ["pipe", "pipe", "pipe", "pipe"] });
  await once(child, "spawn");
  child.unref();
  const [stdin, stdout, stderr, command] = ([...child.stdio] as Socket[]).map(inBackground) as [
    Socket,
    Socket,
    Socket,
    Socket,
  ];
  const exitCode = once(child, "close").then(([code, signal]) => exitCodeOf(code, signal));
  return { group: child.pid as number, stdin, stdout, stderr, command: command.resume(), exitCode };
}
