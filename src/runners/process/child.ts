import { type ChildProcess, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { builtFile } from "../../built-file.js";
import { CrashError } from "../runner.js";
import { HAS_PROCESS_GROUPS, killGroup, killTree } from "./kill-tree.js";
import { CHANNEL_FD, LIFELINE_FD, messageReader } from "./protocol.js";

const PROGRAM = builtFile("runners/process/serve.js");
const MAX_GREETING_BYTES = 100_000;
const STDERR = 2;

/** Gets the child's next message, or the reason why none will come. */
export type OnReply = (reply: string | CrashError) => void;

/** One warm process. It never keeps this one alive. */
export class Child {
  readonly #process: ChildProcess;
  readonly #channel: Socket | undefined;
  readonly #exited: Promise<unknown>;
  readonly #onEnd: () => void;
  #onReply: OnReply | undefined;
  #maxReplyBytes = MAX_GREETING_BYTES;
  #ended = false;

  constructor(file: string, onLoaded: OnReply, onEnd: () => void) {
    this.#onReply = onLoaded;
    this.#onEnd = onEnd;
    this.#process = spawn(process.execPath, [PROGRAM, file], {
      env: {},
      detached: HAS_PROCESS_GROUPS,
      // What the module prints stays out of this process's standard output, which may carry a protocol.
      stdio: ["ignore", STDERR, STDERR, "pipe", "pipe"],
    });
    this.#exited = new Promise((resolve) => this.#process.on("exit", resolve).on("error", resolve));
    this.#process.on("error", ({ message }) => this.#end(`could not start: ${message}`));
    this.#process.on("exit", (code, signal) => {
      killGroup(this.#process.pid as number);
      this.#end(`ended with ${signal ?? `code ${code}`}`);
    });
    this.#process.unref();
    // There are no pipes when the system is out of descriptors.
    const [channel] = [CHANNEL_FD, LIFELINE_FD].map((fd) =>
      (this.#process.stdio?.[fd] as Socket | undefined)?.unref().on("error", () => {}),
    );
    const read = messageReader((message) =>
      this.#onReply ? this.#reply(message) : this.kill("spoke out of turn"),
    );
    this.#channel = channel?.setEncoding("utf8").on("data", (chunk: string) => {
      if (read(chunk) > this.#maxReplyBytes) this.kill("sent too much");
    });
  }

  send(request: string, maxReplyBytes: number, onReply: OnReply): void {
    this.#onReply = onReply;
    this.#maxReplyBytes = maxReplyBytes;
    this.#channel?.write(request);
  }

  kill(why = "was killed"): void {
    if (!this.#ended && this.#process.pid) killTree(this.#process.pid);
    this.#end(why);
  }

  /** Kills it, and waits until it has gone. */
  async close(): Promise<void> {
    this.#process.ref();
    this.kill();
    await this.#exited;
  }

  #reply(reply: string | CrashError): void {
    const onReply = this.#onReply;
    this.#onReply = undefined;
    onReply?.(reply);
  }

  #end(why: string): void {
    if (this.#ended) return;
    this.#ended = true;
    for (const pipe of this.#process.stdio ?? []) pipe?.destroy();
    this.#reply(new CrashError(`The tool's process ${why}.`));
    this.#onEnd();
  }
}
