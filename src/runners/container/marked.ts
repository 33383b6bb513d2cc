// Reads a stream up to the mark that follows a command's output.
import { once } from "node:events";
import { PassThrough, type Readable } from "node:stream";
import { type Captured, capture } from "../capture.js";

const CODE_DIGITS = 3;

export interface Marked extends Captured {
  /** The exit code after the mark. There is none when the stream closes first. */
  code: number | undefined;
}

export async function readToMark(stream: Readable, mark: string, maxBytes: number): Promise<Marked> {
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
