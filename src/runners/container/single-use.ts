// One container: started ahead of time, given one command, then removed.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import type { Socket } from "node:net";
import { PassThrough, type Readable } from "node:stream";
import { type Captured, capture } from "../capture.js";
import { ANSWER_WITHIN_MS, type Engine, removeContainer, unavailable } from "./engine.js";
import { ownerFlags } from "./leftovers.js";
import { commandScript, readyScript } from "./script.js";

/** When memory runs out, Podman's monitor writes a file named "oom" in its working directory. */
const UNWRITABLE = process.platform === "linux" ? "/proc" : undefined;
const EXIT_WITHIN_MS = 1000;
const MAX_COMPLAINT_BYTES = 4000;

const CODE_DIGITS = 3;

interface MarkedOutput extends Captured {
  /** The exit code after the mark. There is none when the stream closes first. */
  code: number | undefined;
}

/** Reads a stream up to the mark that follows a command's output. */
async function readToMark(stream: Readable, mark: string, maxBytes: number): Promise<MarkedOutput> {
  const endLength = mark.length + CODE_DIGITS;
  const output = new PassThrough();
  const captured = capture(output, maxBytes);
  let held = Buffer.alloc(0);
  let code: number | undefined;
  const finish = (): void => {
    stream.off("data", onData).off("close", finish);
    output.end(held);
  };
  const onData = (chunk: Buffer): void => {
    held = Buffer.concat([held, chunk]);
    const at = held.indexOf(mark);
    if (at >= 0 && at + endLength <= held.length) {
      code = Number(held.toString("latin1", at + mark.length, at + endLength));
      held = held.subarray(0, at);
      finish();
    } else if (held.length > endLength) {
      output.write(held.subarray(0, -endLength));
      held = held.subarray(-endLength);
    }
  };
  stream.on("data", onData).on("close", finish);
  if (stream.closed) finish();
  await once(output, "end");
  return { ...captured(), code };
}

export class SingleUseContainer {
  readonly #engine: Engine;
  readonly #name = `callseal-${randomBytes(12).toString("hex")}`;
  readonly #mark = randomBytes(16).toString("hex");
  readonly #client: ChildProcessWithoutNullStreams;
  readonly #gone: Promise<unknown>;
  #removal: Promise<void> | undefined;
  #running = false;
  #failure: string | undefined;
  /** Rejects with the engine's complaint when the container does not start. */
  readonly ready: Promise<void>;

  constructor(engine: Engine, flags: readonly string[], image: string) {
    const [program, ...leading] = engine.command;
    const run = ["run", "--rm", "--interactive", `--name=${this.#name}`, "--entrypoint=/bin/sh"];
    this.#engine = engine;
    this.#client = spawn(program, [...leading, ...run, ...ownerFlags(), ...flags, image, "-s"], {
      cwd: UNWRITABLE,
    });
    this.#client.on("error", ({ message }) => {
      this.#failure = message;
    });
    if (!this.#client.stdin) throw unavailable("The container did not start: too many files are open.");
    this.#gone = new Promise((resolve) => this.#client.on("close", resolve));
    // A client that has died is noticed when its output closes.
    this.#client.stdin.on("error", () => undefined);
    this.#keepProcessAlive(false);
    this.ready = this.#start();
    this.ready.catch(() => this.remove());
  }

  get alive(): boolean {
    return this.#client.stdout.readable && this.#client.stderr.readable;
  }

  #keepProcessAlive(keep: boolean): void {
    const { stdin, stdout, stderr } = this.#client;
    for (const handle of [this.#client, ...([stdin, stdout, stderr] as Socket[])]) {
      handle[keep ? "ref" : "unref"]();
    }
  }

  #tell(script: string, maxBytes: number): Promise<[MarkedOutput, MarkedOutput]> {
    const { stdin, stdout, stderr } = this.#client;
    stdin.write(script);
    return Promise.all([readToMark(stdout, this.#mark, maxBytes), readToMark(stderr, this.#mark, maxBytes)]);
  }

  async #start(): Promise<void> {
    const timer = setTimeout(() => this.#dropClient(), ANSWER_WITHIN_MS).unref();
    const [stdout, stderr] = await this.#tell(readyScript(this.#mark), MAX_COMPLAINT_BYTES);
    clearTimeout(timer);
    if (stdout.code !== undefined) return;
    throw unavailable(
      `The container did not start with /bin/sh as its first process.\n${this.#failure ?? stderr.text}`,
    );
  }

  #dropClient(): void {
    this.#client.kill("SIGKILL");
    this.#client.stdout.destroy();
    this.#client.stderr.destroy();
  }

  /** Takes it out of the pool: from here on, someone is waiting for it. */
  claim(): void {
    this.#keepProcessAlive(true);
  }

  /** Resolves to stdout and stderr, when the command ends or the container is killed. */
  async run(command: string, stdin: string, maxBytes: number): Promise<[MarkedOutput, MarkedOutput]> {
    this.#running = true;
    const streams = await this.#tell(commandScript(command, stdin, this.#mark), maxBytes);
    this.#running = streams[0].code === undefined;
    return streams;
  }

  /** Resolves once the container has gone. */
  remove(): Promise<void> {
    this.#removal ??= this.#remove();
    return this.#removal;
  }

  async #remove(): Promise<void> {
    this.#keepProcessAlive(true);
    // Enough for a shell that is idle or still starting, which a kill by name could come too early for.
    this.#client.stdin.destroy();
    await this.ready.catch(() => undefined);
    if (!this.#running && (await this.#goesWithin(EXIT_WITHIN_MS)) && !this.#client.signalCode) return;
    await removeContainer(this.#engine, this.#name);
    if (!(await this.#goesWithin(ANSWER_WITHIN_MS))) this.#dropClient();
  }

  #goesWithin(ms: number): Promise<boolean> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, ms, false);
      void this.#gone.then(() => {
        clearTimeout(timer);
        resolve(true);
      });
    });
  }
}
