// A small shell on the host that starts sandboxes. Forking Node instead blocks its event loop for milliseconds,
// and gives the child sockets, on which /dev/stdin, /dev/stdout and /dev/stderr cannot be opened.
import { type ChildProcess, spawn } from "node:child_process";
import { constants, openSync } from "node:fs";
import { Socket } from "node:net";
import { isMainThread } from "node:worker_threads";
import { CallsealError, messageOf } from "../../errors.js";
import { quote } from "../quote.js";
import { inBackground, type Started, unavailable } from "./backend.js";
import { CLOSE_INHERITED, HOST_SPAWN, SHELL } from "./shell.js";
import { isExiting } from "./watchdog.js";

/**
 * The launcher's pipes are opened as files and closed as sockets. Deno refuses that. A worker thread closes their
 * numbers again when it ends, and by then they are other files'.
 */
export const CAN_LAUNCH = isMainThread && !process.versions.deno;

/** A started program's descriptor for `status`. */
export const STATUS_FD = 4;
/**
 * Makes a shell write to `stdout` and `stderr`. The started program itself writes to `complaints`, so those two
 * close with the shell, and need not wait for the program to end.
 */
export const TAKE_OUTPUT = "exec >&6 2>&7 6>&- 7>&-";

/**
 * Each turn makes six fresh pipes, says so with the last job's id, and starts the words that arrive as a job, in a
 * process group of its own. It never sees a command. Its input closes when this process ends, however that happens.
 * It then kills its jobs, since one that is still being set up would not notice that its parent has gone.
 * `status` is opened both ways: if writing to it could fail, bubblewrap would die and leave its child waiting for ever.
 */
const SCRIPT = `${CLOSE_INHERITED}; set -m
trap 'for job in $(jobs -rp); do kill -KILL -- -$job; done' EXIT
while exec 3<<<'' 4<<<'' 5<<<'' 6<<<'' 7<<<'' 8<<<'' && [[ -p /proc/self/fd/3 ]]; do
  for fd in 3 4 5 6 7 8; do read -u $fd; done
  exec 4<>/proc/self/fd/4 6>/proc/self/fd/6 7>/proc/self/fd/7 8>/proc/self/fd/8
  echo "$!"
  read -r size && read -r -N "$size" words || exit
  eval "$words <&5 >&8 2>&8 5<&- 8>&- &"
done`;

export interface Job extends Omit<Started, "exitCode"> {
  status: Socket;
}

export class Launcher {
  readonly #shell: ChildProcess;
  readonly #replies: AsyncIterator<Buffer> | undefined;
  readonly #exited: Promise<unknown>;
  #lastTurn: Promise<unknown> | undefined;
  #failure = "";

  constructor() {
    const [bash, ...flags] = SHELL;
    const shell = spawn(bash, [...flags, SCRIPT], { ...HOST_SPAWN, stdio: ["pipe", "pipe", "ignore"] });
    shell.unref();
    shell.on("error", ({ message }) => {
      this.#failure = ` (${message})`;
    });
    // There are no streams when the system is out of descriptors.
    for (const stream of [shell.stdin, shell.stdout]) if (stream) inBackground(stream as Socket);
    this.#shell = shell;
    this.#replies = shell.stdout?.[Symbol.asyncIterator]();
    this.#exited = new Promise((resolve) => shell.on("exit", resolve).on("error", resolve));
  }

  /** The sandboxes that die with the shell can be seen to end before Node has reaped it. */
  get alive(): boolean {
    const { exitCode, signalCode, pid } = this.#shell;
    return exitCode === null && signalCode === null && !isExiting(pid);
  }

  start(argv: readonly string[]): Promise<Job> {
    const job = (this.#lastTurn ?? this.#reply()).then(() => this.#turn(argv));
    this.#lastTurn = job.catch(() => {});
    return job;
  }

  async close(): Promise<void> {
    this.#shell.stdin?.destroy();
    await this.#exited;
  }

  async #reply(): Promise<number> {
    const reply = await this.#replies?.next().catch(() => undefined);
    if (reply?.done === false) return Number(String(reply.value));
    throw unavailable(`the shell that starts them ended${this.#failure}`, "It needs bash 5.1 or later.");
  }

  async #turn(argv: readonly string[]): Promise<Job> {
    const opened: Socket[] = [];
    const open = (theirs: number, writable: boolean): Socket => {
      const flags = (writable ? constants.O_WRONLY : constants.O_RDONLY) | constants.O_NONBLOCK;
      const fd = openSync(`/proc/${this.#shell.pid}/fd/${theirs}`, flags);
      const socket = inBackground(new Socket({ fd, writable, readable: !writable }));
      opened.push(socket);
      return socket;
    };
    try {
      // Once the shell has been reaped, its id may be another process's.
      if (!this.alive) await this.#reply();
      const ends = {
        command: open(3, true),
        status: open(STATUS_FD, false),
        stdin: open(5, true),
        stdout: open(6, false),
        stderr: open(7, false),
        complaints: open(8, false),
      };
      const words = argv.map(quote).join(" ");
      this.#shell.stdin?.write(`${Buffer.byteLength(words)}\n${words}`);
      return { ...ends, group: await this.#reply() };
    } catch (error) {
      for (const socket of opened) socket.destroy();
      throw error instanceof CallsealError ? error : unavailable("its pipes did not open", messageOf(error));
    }
  }
}
