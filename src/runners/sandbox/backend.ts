import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { CallsealError } from "../../errors.js";
import type { Mount } from "./layout.js";
import { CLOSE_INHERITED, exitCodeOf, HOST_SPAWN, SHELL } from "./shell.js";

/** A sandbox whose shell runs `AWAIT_COMMAND`. Nothing of it keeps this process alive. */
export interface Started {
  /** Killing this process group ends the sandbox at any stage of its set-up. */
  group: number;
  stdin: Socket;
  stdout: Socket;
  stderr: Socket;
  /** Where it says why it did not start. */
  complaints: Socket;
  /** Descriptor 3 of the shell. */
  command: Socket;
  /** Resolves once the sandbox has ended and all of its output has arrived. */
  exitCode: Promise<number>;
}

export interface Backend {
  /** How many sandboxes to keep waiting. */
  spares: number;
  start(mounts: Mount[]): Promise<Started>;
  /** Called once every sandbox has ended. */
  close?(): Promise<void>;
  /** What to do when a sandbox does not start. */
  remedy: string;
}

export function unavailable(problem: string, remedy: string): CallsealError {
  return new CallsealError("runner_unavailable", `No sandbox is available: ${problem}. ${remedy}`);
}

/** A command need not read its input, and a killed one cannot, so errors are ignored. */
export function inBackground(socket: Socket): Socket {
  return socket.unref().on("error", () => {});
}

/** The reader waits for the end of its input, which `end` alone would send some turns of the event loop later. */
export function sendAll(socket: Socket, text: string): void {
  if (text) socket.write(text);
  if (socket.writableLength === 0) socket.destroy();
  else socket.end();
}

/** Resolves once nothing more can arrive on any of them. */
export function whenEnded(sockets: Socket[]): Promise<void> {
  const open = new Set(sockets.filter((socket) => !socket.closed));
  return new Promise((resolve) => {
    if (open.size === 0) resolve();
    for (const socket of open) {
      const ended = (): void => void (open.delete(socket) && open.size === 0 && resolve());
      socket.on("end", ended).on("close", ended);
    }
  });
}

/** Node gives a child sockets, on which /dev/stdout and the like cannot be opened. This puts real pipes in between. */
const WITH_PIPES = 'exec "$@" < <(exec cat 2>&- 3<&-) > >(exec cat 3<&-) 2> >(exec cat >&2 3<&-)';

/** Starts a sandbox as this process's own child, where the launcher does not serve. */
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
  return {
    group: child.pid as number,
    stdin,
    stdout,
    stderr,
    complaints: stderr,
    command: command.resume(),
    exitCode,
  };
}
