import { type ChildProcess, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { capture, collect } from "../capture.js";
import type { ExecOptions, ExecResult } from "../jail.js";
import { type Backend, unavailable } from "./backend.js";
import type { Mount } from "./layout.js";
import type { Settings } from "./options.js";
import { commandMessage, withPipes } from "./shell.js";
import { watch } from "./watchdog.js";

const MAX_COMPLAINT_BYTES = 2000;

/** A sandbox that is still being set up would not notice that its parent has gone. */
const living = new Set<Cell>();
function killLiving(): void {
  for (const cell of living) cell.kill();
}

/** One sandbox, which waits for one command and ends with it. */
export class Cell {
  readonly ended: Promise<void>;
  readonly #child: ChildProcess;
  readonly #remedy: string;
  readonly #complaint: () => { text: string };
  readonly #standing: Promise<void>;
  #stood = false;

  constructor(backend: Backend, mounts: Mount[]) {
    const { argv, cleanUp } = backend.launch(mounts);
    const [program = "", ...args] = withPipes(argv);
    // Its own process group: killing the group ends a sandbox at any stage of its set-up.
    const child = spawn(program, args, {
      cwd: "/",
      env: { PATH: "/usr/bin:/bin" },
      detached: true,
      stdio: ["pipe", "pipe", "pipe", "pipe"],
    });
    this.#child = child;
    this.#remedy = backend.remedy;
    this.#complaint = capture(child.stderr, MAX_COMPLAINT_BYTES);
    if (living.size === 0) process.on("exit", killLiving);
    living.add(this);
    this.ended = new Promise<void>((resolve) => child.on("close", resolve).on("error", () => resolve())).then(
      () => {
        living.delete(this);
        if (living.size === 0) process.off("exit", killLiving);
        cleanUp?.();
      },
    );
    // A command need not read its input, and a killed one cannot.
    for (const socket of this.#sockets) socket.on("error", () => {});
    child.once("exit", () => child.stdin?.destroy());
    this.#standing = new Promise((resolve) => {
      this.#sockets[3]?.once("data", () => {
        this.#stood = true;
        resolve();
      });
    });
  }

  get #sockets(): Socket[] {
    return [...(this.#child.stdio ?? [])] as Socket[];
  }

  get alive(): boolean {
    return living.has(this) && this.#child.exitCode === null && this.#child.signalCode === null;
  }

  keepProcessAlive(keep: boolean): void {
    for (const handle of [this.#child, ...this.#sockets]) handle[keep ? "ref" : "unref"]();
  }

  kill(): void {
    const { pid } = this.#child;
    try {
      if (pid !== undefined && living.has(this)) process.kill(-pid, "SIGKILL");
    } catch {
      // The group has already ended.
    }
  }

  async run(command: string, options: ExecOptions, settings: Settings): Promise<ExecResult> {
    const child = this.#child;
    this.keepProcessAlive(true);
    void this.#standing.then(() => {
      this.#sockets[3]?.end(commandMessage(command));
      child.stdin?.end(options.stdin);
    });
    let passed: string | undefined;
    const stopWatching = watch(child.pid ?? 0, settings, (limit) => {
      passed = limit;
      this.kill();
    });
    const result = await collect(child, options, () => this.kill()).finally(stopWatching);
    if (!this.#stood && !result.timedOut) {
      throw unavailable(`it did not start (${this.#complaint().text.trim()})`, this.#remedy);
    }
    if (passed === undefined) return result;
    return { ...result, exitCode: 137, stderr: `${result.stderr}Killed: the sandbox allows ${passed}.\n` };
  }
}
