import { readFileSync, statSync } from "node:fs";
import { CallsealError, messageOf } from "../errors.js";
import type { Json } from "../verify/canonical.js";
import { parseJsonBytes } from "../verify/read-trace.js";

/** Reads strict JSON and hands it to `interpret`. Each error names the file. */
export function readJsonFile<Result>(
  file: string,
  maxBytes: number,
  interpret: (json: Json) => Result,
): Result {
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    if (!stats) throw new Error("It does not exist.");
    if (!stats.isFile()) throw new Error("It is not a regular file.");
    if (stats.size > maxBytes)
      throw new Error(`It is larger than ${maxBytes} bytes. Raise --max-bytes to read it.`);
    return interpret(parseJsonBytes(readFileSync(file)));
  } catch (error) {
    throw new CallsealError("invalid_trace", `${file}: ${messageOf(error)}`);
  }
}
