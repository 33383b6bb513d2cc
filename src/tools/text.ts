import { REACH } from "../content/secrets/unfinished.js";
import type { Call } from "./builtin.js";

export const PAGE_BYTES = 50_000;

/** Some Node versions read windows-1252 as Latin-1 unless they stream. */
export function decodeAll(decoder: InstanceType<typeof TextDecoder>, bytes: Uint8Array): string {
  return decoder.decode(bytes, { stream: true }) + decoder.decode();
}

/** Strict decoding, which keeps a byte-order mark only when asked to. `partial` drops a cut last character. */
export function decodeText(
  bytes: Uint8Array,
  { encoding = "utf-8", keepMark = false, partial = false, advice = "" } = {},
): string {
  const decoder = new TextDecoder(encoding, { fatal: true, ignoreBOM: keepMark });
  const notText = (why: string): Error =>
    new Error(`The content is not ${encoding.toUpperCase()} text${why}. ${advice}`.trim());
  let text: string;
  try {
    text = partial ? decoder.decode(bytes, { stream: true }) : decodeAll(decoder, bytes);
  } catch {
    throw notText("");
  }
  if (text.includes("\0")) throw notText(": it holds a NUL character, as binary files and UTF-16 do");
  return text;
}

/** The leading items whose JSON fits in `bytes`. It reads at most one item more. */
export function fitting<Item>(items: Iterable<Item>, bytes: number): { kept: Item[]; more: boolean } {
  const kept: Item[] = [];
  let left = bytes;
  for (const item of items) {
    left -= Buffer.byteLength(JSON.stringify(item)) + 1;
    if (left < 0 && kept.length === 0) throw new Error(`One row is larger than the ${bytes} bytes that fit.`);
    if (left < 0) return { kept, more: true };
    kept.push(item);
  }
  return { kept, more: false };
}

export interface Paged {
  size: number;
  read(start: number, end: number): Buffer | Promise<Buffer>;
}

/**
 * Words the page at `offset` of a UTF-8 text, and says where the next one starts.
 * It reads past both edges, because half of a secret does not look like one.
 */
export async function page(
  { size, read }: Paged,
  offset: number,
  { room, secrets }: Call,
  advice = "",
): Promise<string> {
  if (offset > size) throw new Error(`The offset is past the end, which is at ${size}.`);
  const from = Math.max(0, offset - REACH);
  const around = await read(from, Math.min(size, offset + room + REACH));
  const bytes = around.subarray(offset - from, offset - from + room);
  const partial = offset + bytes.length < size;
  const lastFeed = bytes.lastIndexOf("\n");
  const kept = partial && lastFeed > bytes.length / 2 ? bytes.subarray(0, lastFeed + 1) : bytes;
  // An offset inside a character moves on to the next one.
  let start = 0;
  while (offset > 0 && start < 3 && (kept[start] ?? 0) >> 6 === 2) start++;
  const text = decodeText(kept.subarray(start), { keepMark: true, partial, advice });
  const next = offset + start + Buffer.byteLength(text);
  const [before, after] = [around.subarray(0, offset + start - from), around.subarray(next - from)];
  const unmarked = offset === 0 ? text.replace(/^\uFEFF/, "") : text;
  const shown = secrets.redactor.pieces(String(before), [unmarked], String(after)).join("");
  return partial ? `${shown}\n[${size - next} more bytes. Continue with offset ${next}.]` : shown;
}
