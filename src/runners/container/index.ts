import { CallsealError } from "../../errors.js";
import { readCommand } from "../../policy/shell/read.js";
import { checkExec, DEFAULT_OUTPUT_BYTES, DEFAULT_TIMEOUT_MS, KILLED, MAX_TIMEOUT_MS } from "../capture.js";
import { runInProcess } from "../in-process.js";
import type { ExecOptions, ExecResult, Jail } from "../jail.js";
import { unavailable } from "./engine.js";
import { type ContainerOptions, Pool } from "./pool.js";

export type { ContainerOptions };

/** Linux's limit on one argument. */
const MAX_COMMAND_BYTES = 131_071;

function checkOptions({ image, memoryMb, maxProcesses }: ContainerOptions): void {
  if (typeof image !== "string" || !/^\w[\w.:/@-]*$/.test(image)) {
    throw new CallsealError("invalid_option", '"image" must name an image, such as "node:24-slim".');
  }
  // The engines read 0 and -1 as no limit.
  for (const [name, limit] of Object.entries({ memoryMb, maxProcesses })) {
    if (limit !== undefined && !(Number.isInteger(limit) && limit >= 8)) {
      throw new CallsealError("invalid_option", `"${name}" must be a whole number, 8 or more.`);
    }
  }
}

/** The policy judges a command as bash reads it, so a plain sh gets only what both read alike. */
function refuseBashSyntax(command: string): void {
  if (readCommand(command)?.needsBash === false) return;
  throw unavailable("This command needs bash, which the image lacks. Use plain sh syntax, or another image.");
}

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
    if (!(await container.ready).hasBash) refuseBashSyntax(command);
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
  checkOptions(options);
  const pool = new Pool(options);
  return { exec: (command, limits) => exec(pool, command, limits), close: () => pool.close() };
}
