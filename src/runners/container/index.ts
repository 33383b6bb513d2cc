import { checkOptions } from "../../check-options.js";
import { CallsealError } from "../../errors.js";
import { DEFAULT_OUTPUT_BYTES, DEFAULT_TIMEOUT_MS, KILLED, MAX_TIMEOUT_MS } from "../capture.js";
import { runInProcess } from "../in-process.js";
import type { ExecOptions, ExecResult, Jail } from "../jail.js";
import { checkExec } from "../options.js";
import { CONTAINER_OPTIONS, type ContainerOptions } from "./options.js";
import { Pool } from "./pool.js";

export type { ContainerOptions };

/** Linux's limit on one argument. */
const MAX_COMMAND_BYTES = 131_071;

async function exec(pool: Pool, command: string, options: ExecOptions = {}): Promise<ExecResult> {
  checkExec(command, options);
  if (Buffer.byteLength(command) > MAX_COMMAND_BYTES) {
    throw new CallsealError(
      "too_large",
      "A command must be under 128 KiB. Send long text as standard input.",
    );
  }
  const {
    timeoutMs = DEFAULT_TIMEOUT_MS,
    maxOutputBytes = DEFAULT_OUTPUT_BYTES,
    stdin = "",
    signal,
  } = options;
  const container = await pool.take();
  try {
    // The engine's start has a deadline of its own, and is not charged to the command.
    await runInProcess(() => container.ready, MAX_TIMEOUT_MS, signal).finally(() => pool.assertOpen());
    const running = container.run(command, stdin, maxOutputBytes);
    const stopped = await runInProcess(() => running, timeoutMs, signal).then(
      () => false,
      () => true,
    );
    // After a clean end nothing of the command is left running, so the caller need not wait for this.
    if (stopped) await container.remove();
    const [stdout, stderr] = await running;
    if (stopped) signal?.throwIfAborted();
    else pool.assertOpen();
    return {
      stdout: stdout.text,
      stderr: stderr.text,
      exitCode: stopped ? KILLED : (stdout.code ?? KILLED),
      timedOut: stopped,
      truncated: stdout.truncated || stderr.truncated,
    };
  } catch (error) {
    await container.remove();
    throw error;
  } finally {
    void pool.discard(container);
  }
}

/**
 * Runs each shell command in a fresh Podman or Docker container. Nothing starts until the first command.
 *
 * @example
 * const container = createContainer({ image: "node:24-slim", workspaceRoot: "./work" });
 * const { stdout } = await container.exec("node --version");
 */
export function createContainer(options: ContainerOptions): Jail {
  checkOptions("createContainer", CONTAINER_OPTIONS, options);
  const pool = new Pool(options);
  return { exec: (command, limits) => exec(pool, command, limits), close: () => pool.close() };
}
