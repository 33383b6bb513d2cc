import { capture, DEFAULT_OUTPUT_BYTES, DEFAULT_TIMEOUT_MS, KILLED } from "../capture.js";
import type { ExecOptions, ExecResult } from "../jail.js";
import { type Backend, type Started, sendAll, unavailable } from "./backend.js";
import type { Mount } from "./layout.js";
import type { Settings } from "./options.js";
import { commandMessage } from "./shell.js";
import { watch } from "./watchdog.js";

const MAX_COMPLAINT_BYTES = 2000;

/** One sandbox, which waits for one command and ends with it. */
export class SandboxProcess {
  readonly ended: Promise<void>;
  /** Rejects with the cause when the sandbox ends before it can take a command. */
  readonly #ready: Promise<Started>;
  /** What `#ready` resolved to. */
  #waiting: Started | undefined;
  #group: number | undefined;
  #alive = true;

  constructor(backend: Backend, mounts: Mount[]) {
    const starting = backend.start(mounts);
    this.#ready = starting.then((started) => this.#untilReady(started, backend.remedy));
    this.ended = this.#ready
      .then(({ exitCode }) => exitCode)
      .catch(() => {})
      .then(() => {
        this.#alive = false;
        this.#group = undefined;
      });
  }

  get alive(): boolean {
    return this.#alive;
  }

  kill(): void {
    this.#alive = false;
    try {
      if (this.#group) process.kill(-this.#group, "SIGKILL");
    } catch {
      // The group has already ended.
    }
  }

  async run(command: string, options: ExecOptions, settings: Settings): Promise<ExecResult> {
    const { timeoutMs = DEFAULT_TIMEOUT_MS, signal } = options;
    // First, so that the shell works while the rest is set up.
    const running = this.#send(command, options);
    const kill = (): void => this.kill();
    let timedOut = false;
    let passed: string | undefined;
    const timer = setTimeout(() => {
      timedOut = true;
      kill();
    }, timeoutMs);
    // Its timer also keeps this process alive until the sandbox has ended.
    const stopWatching = watch(
      () => this.#group,
      settings,
      (limit) => {
        passed = limit;
        kill();
      },
    );
    signal?.addEventListener("abort", kill);
    try {
      const result = await running.catch((error: unknown) => {
        if (!timedOut && !signal?.aborted) throw error;
        return { stdout: "", stderr: "", exitCode: KILLED, truncated: false };
      });
      signal?.throwIfAborted();
      if (timedOut || passed) result.exitCode = KILLED;
      if (passed) result.stderr += `Killed: the sandbox allows ${passed}.\n`;
      return { ...result, timedOut };
    } finally {
      clearTimeout(timer);
      stopWatching();
      signal?.removeEventListener("abort", kill);
    }
  }

  #untilReady(started: Started, remedy: string): Promise<Started> {
    this.#group = started.group;
    if (!this.#alive) this.kill();
    const complaint = capture(started.complaints, MAX_COMPLAINT_BYTES);
    return new Promise((resolve, reject) => {
      started.stdout.once("data", () => {
        this.#waiting = started;
        resolve(started);
      });
      void started.exitCode.then(() => {
        started.stdin.destroy();
        started.command.destroy();
        if (!this.#waiting) reject(unavailable(`it did not start (${complaint().text.trim()})`, remedy));
      });
    });
  }

  async #send(command: string, options: ExecOptions): Promise<Omit<ExecResult, "timedOut">> {
    const { maxOutputBytes = DEFAULT_OUTPUT_BYTES, stdin } = options;
    const started = this.#waiting ?? (await this.#ready);
    // The shell outlives a kill by a moment.
    if (this.#alive) sendAll(started.command, commandMessage(command));
    sendAll(started.stdin, stdin ?? "");
    const stdout = capture(started.stdout, maxOutputBytes);
    const stderr = capture(started.stderr, maxOutputBytes);
    const exitCode = await started.exitCode;
    const [out, err] = [stdout(), stderr()];
    return { stdout: out.text, stderr: err.text, exitCode, truncated: out.truncated || err.truncated };
  }
}
