import type { Readable } from "node:stream";
import type { ExecOptions } from "./jail.js";
import { invalid } from "./options.js";

export const DEFAULT_TIMEOUT_MS = 30_000;
export const DEFAULT_OUTPUT_BYTES = 1_000_000;
/** A longer delay overflows a timer, which then fires at once. */
export const MAX_TIMEOUT_MS = 2 ** 31 - 1;
/** The exit code after SIGKILL. */
export const KILLED = 137;
const MAX_OUTPUT_BYTES = 256_000_000;

export interface Captured {
  text: string;
  truncated: boolean;
}

/** Keeps a stream's first bytes, and drains the rest so that its writer never blocks. */
export function capture(stream: Readable, maxBytes: number): () => Captured {
  const chunks: Buffer[] = [];
  let room = maxBytes;
  let truncated = false;
  stream.on("data", (chunk: Buffer) => {
    if (chunk.length > room) truncated = true;
    if (room > 0) chunks.push(chunk.subarray(0, room));
    room = Math.max(0, room - chunk.length);
  });
  return () => {
    // Streaming mode holds back a character that the limit cut in half.
    const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
    return { text: decoder.decode(Buffer.concat(chunks), { stream: truncated }), truncated };
  };
}

/** Throws, before anything starts, on what no jail can run. */
export function checkExec(command: string, options: ExecOptions): void {
  const { timeoutMs = DEFAULT_TIMEOUT_MS, maxOutputBytes = DEFAULT_OUTPUT_BYTES, stdin = "" } = options;
  if (typeof command !== "string" || command.includes("\0")) {
    throw invalid("The command must be text with no NUL character.");
  }
  if (typeof stdin !== "string") throw invalid('The option "stdin" must be text.');
  if (!(Number.isFinite(timeoutMs) && timeoutMs > 0 && timeoutMs <= MAX_TIMEOUT_MS)) {
    throw invalid(`The option "timeoutMs" must be above 0 and at most ${MAX_TIMEOUT_MS}.`);
  }
  if (!(Number.isInteger(maxOutputBytes) && maxOutputBytes >= 0 && maxOutputBytes <= MAX_OUTPUT_BYTES)) {
    throw invalid(`The option "maxOutputBytes" must be a whole number from 0 to ${MAX_OUTPUT_BYTES}.`);
  }
  options.signal?.throwIfAborted();
}
