import { constants } from "node:os";
import { createInterface } from "node:readline";
import { styled } from "./screen.js";

/** Reads the user's messages, and turns signals into a cancelled turn or an exit. */
export class Keyboard {
  readonly #history: string[] = [];
  readonly #quit = new AbortController();
  #turn: AbortController | undefined;

  constructor() {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
      process.on(signal, () => {
        const status = 128 + constants.signals[signal];
        // Asked twice, so do not wait. Sandboxes die with this process.
        if (this.#quit.signal.aborted || this.#turn?.signal.aborted) process.exit(status);
        if (signal !== "SIGINT" || !this.#turn) this.#quit.abort();
        process.exitCode = status;
        // The terminal has echoed ^C.
        if (signal === "SIGINT" && process.stdout.isTTY) console.log();
        this.#turn?.abort();
      });
    }
  }

  get quitting(): boolean {
    return this.#quit.signal.aborted;
  }

  async cancellable(turn: (signal: AbortSignal) => Promise<void>): Promise<void> {
    this.#turn = new AbortController();
    await turn(this.#turn.signal).finally(() => {
      this.#turn = undefined;
    });
  }

  /** The next message, or undefined at Ctrl-C or Ctrl-D. Lines pasted together are one message. */
  read(): Promise<string | undefined> {
    const lines: string[] = [];
    const reader = createInterface({
      input: process.stdin,
      output: process.stdout,
      prompt: styled("cyan", "› "),
      history: this.#history,
      signal: this.#quit.signal,
    });
    reader.on("line", (line) => {
      if (lines.push(line) === 1) setImmediate(() => reader.close());
    });
    reader.prompt();
    return new Promise((resolve) => {
      reader.once("close", () => {
        if (lines.length === 0 || reader.line) console.log();
        resolve(lines.length === 0 ? undefined : [...lines, reader.line].join("\n").trim());
      });
    });
  }
}
