// A text file's encoding, both ways.
import { isAscii, isUtf8 } from "node:buffer";
import { z } from "zod";
import type { Redactor } from "../../content/secrets/redactor.js";
import { CallsealError } from "../../errors.js";
import { decodeAll, decodeText } from "../text.js";

export const encodingField = z.string().default("utf-8").describe("For a file with no byte-order mark");
export const ENCODING_ADVICE = 'Give its encoding, such as "windows-1252" or "utf-16le".';

const MARKS = { "utf-8": "efbbbf", "utf-16le": "fffe", "utf-16be": "feff" };

/** The encoding of a file that starts with `head`, by its standard name. A byte-order mark wins over `given`. */
export function encodingOf(head: Buffer, given: string): string {
  const start = head.toString("hex", 0, 3);
  const [marked] = Object.entries(MARKS).find(([, mark]) => start.startsWith(mark)) ?? [];
  try {
    return marked ?? new TextDecoder(given).encoding;
  } catch {
    throw new CallsealError("invalid_request", `There is no encoding of that name. ${ENCODING_ADVICE}`);
  }
}

/** A whole file's text, with its byte-order mark if it has one. */
export function decodeFile(
  bytes: Buffer,
  given: string,
  redactor: Redactor,
): { text: string; encoding: string } {
  const named = encodingOf(bytes, given);
  // Text in another encoding is next to never valid UTF-8, unless it is ASCII.
  const encoding = !named.startsWith("utf-16") && !isAscii(bytes) && isUtf8(bytes) ? "utf-8" : named;
  const text = decodeText(bytes, { encoding, keepMark: true, advice: ENCODING_ADVICE });
  if (encoding !== "utf-8" && garblesSecret(bytes.toString(), text, redactor)) {
    throw new Error(`The content is not ${encoding.toUpperCase()} text. ${ENCODING_ADVICE}`);
  }
  return { text, encoding };
}

/** The wrong encoding turns a secret into characters that no mask covers, and that anyone can turn back. */
function garblesSecret(plain: string, decoded: string, redactor: Redactor): boolean {
  const secretsIn = (text: string): string[] =>
    redactor.find(text).map(({ start, end }) => text.slice(start, end));
  const secrets = secretsIn(plain).filter((secret) => !/[\uFFFD\0]/.test(secret));
  const found = new Set(secrets.length > 0 ? secretsIn(decoded) : []);
  return secrets.some((secret) => !found.has(secret));
}

/** Node encodes only Unicode. This writes the characters that take one byte in any other encoding. */
function singleBytes(text: string, encoding: string): Buffer {
  const byteOf = new Uint8Array(0x10000);
  for (let byte = 0; byte < 256; byte++)
    byteOf[decodeAll(new TextDecoder(encoding), Uint8Array.of(byte)).charCodeAt(0)] = byte;
  const bytes = Buffer.alloc(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = byteOf[text.charCodeAt(at)] ?? 0;
  return bytes;
}

/** Throws unless the bytes read back as `text`. */
export function encodeFile(text: string, encoding: string): Buffer {
  if (encoding === "utf-8") return Buffer.from(text);
  const bytes = encoding.startsWith("utf-16") ? Buffer.from(text, "utf16le") : singleBytes(text, encoding);
  if (encoding === "utf-16be") bytes.swap16();
  if (decodeAll(new TextDecoder(encoding, { ignoreBOM: true }), bytes) === text) return bytes;
  throw new CallsealError(
    "invalid_request",
    `The text has a character that cannot be written in ${encoding.toUpperCase()}. The file was not changed.`,
  );
}
