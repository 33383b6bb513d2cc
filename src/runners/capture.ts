import type { Readable } from "node:stream";
import { StringDecoder } from "node:string_decoder";

export const DEFAULT_TIMEOUT_MS = 30_000;
export const DEFAULT_OUTPUT_BYTES = 1_000_000;
/** A longer delay overflows a timer, which then fires at once. */
export const MAX_TIMEOUT_MS = 2 ** 31 - 1;
/** The exit code after SIGKILL. */
export const KILLED = 137;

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
    const bytes = Buffer.concat(chunks);
    // A decoder holds back a character that the limit cut in half.
    return { text: truncated ? new StringDecoder().write(bytes) : bytes.toString(), truncated };
  };
}
