import type { Socket } from "node:net";
import { CallsealError } from "../../errors.js";
import type { Mount } from "./layout.js";

/** A sandbox whose shell runs `AWAIT_COMMAND`. Nothing of it keeps this process alive. */
export interface Started {
  /** Killing this process group ends the sandbox at any stage of its set-up. */
  group: number;
  stdin: Socket;
  stdout: Socket;
  stderr: Socket;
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

export function whenClosed(socket: Socket): Promise<void> {
  return new Promise((resolve) => (socket.closed ? resolve() : socket.once("close", () => resolve())));
}
