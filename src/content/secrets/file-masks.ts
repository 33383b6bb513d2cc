// A mask that goes back to its file is restored from that file, so it stands for just what the file holds.
import { closeSync, constants, fstatSync, openSync, readFileSync } from "node:fs";
import { HANDLE_LIKE } from "./handles.js";
import type { Redactor } from "./redactor.js";

const MAX_FILE_BYTES = 50_000_000;

/** Empty for what cannot be read. */
export function textOf(file: string): string {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const stats = fstatSync(descriptor);
    if (!stats.isFile() || stats.size > MAX_FILE_BYTES) return "";
    const bytes = readFileSync(descriptor);
    const marked = { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)];
    return new TextDecoder(marked).decode(bytes);
  } catch {
    return "";
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** The text that each handle stands for in a file. A handle that the file itself spells out stands for itself. */
export function masksIn(redactor: Redactor, text: string): Map<string, string> {
  const masks = new Map(Array.from(text.matchAll(HANDLE_LIKE), ([handle]) => [handle, handle]));
  for (const span of redactor.find(text)) {
    const value = text.slice(span.start, span.end);
    // A reading tool may have changed the line ends, or answered in JSON.
    for (const seen of [value, value.replaceAll("\r\n", "\n"), JSON.stringify(value).slice(1, -1)]) {
      masks.set(redactor.handleOf(span, seen), value);
    }
  }
  return masks;
}
