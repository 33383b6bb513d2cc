// The start of a secret does not look like one. This finds where the end of a text might be such a start.
import type { KnownSecret } from "./known.js";

/** How far around a piece of text a secret that crosses its edge is looked for. */
export const REACH = 16_384;
const MAX_WORD = 2048;
const MIN_START = 4;
const WORD_CHARACTER = /[!#-&(-~]/;
const TOKEN_LIKE = /[\d_=:/+-]|.[A-Z]/;
const BEFORE_VALUE = /([:=]\s*\\?["']?|\b(Bearer|Basic) )$/;
const CUT_MARK = /\n\[callseal cut (\d+) bytes here/g;

function lastWord(text: string): number {
  let start = text.length;
  while (start > 0 && text.length - start < MAX_WORD && WORD_CHARACTER.test(text[start - 1] as string))
    start--;
  const word = text.slice(start);
  if (word.length >= MIN_START && TOKEN_LIKE.test(word)) return start;
  return BEFORE_VALUE.test(text.slice(Math.max(0, start - 16), start)) ? start : text.length;
}

function openKey(text: string): number {
  const start = text.lastIndexOf("-----BEGIN");
  return start < 0 || /-----END [A-Z\d ]+-----/.test(text.slice(start)) ? text.length : start;
}

function knownStart(text: string, { value }: KnownSecret, least: number): number {
  const head = value.slice(0, least);
  let start = text.indexOf(head, text.length - value.length + 1);
  while (start >= 0 && !value.startsWith(text.slice(start))) start = text.indexOf(head, start + 1);
  return start < 0 ? text.length : start;
}

/** The place from which `text` may yet turn out to be a secret, if more follows. */
export function unfinishedFrom(text: string, known: readonly KnownSecret[]): number {
  return Math.min(lastWord(text), openKey(text), ...known.map((secret) => knownStart(text, secret, 1)));
}

function withoutHalfSecret(text: string, known: readonly KnownSecret[]): string {
  return text.slice(
    0,
    Math.min(lastWord(text), ...known.map((secret) => knownStart(text, secret, MIN_START))),
  );
}

/** A runner cuts before anything is masked: at its marks, and at the very end of a text that fills `maxBytes`. */
export function trimCuts(text: string, maxBytes: number, known: readonly KnownSecret[]): string {
  let output = "";
  let at = 0;
  for (const { 0: mark, 1: count, index } of text.matchAll(CUT_MARK)) {
    const piece = text.slice(at, index);
    const safe = withoutHalfSecret(piece, known);
    output += safe + mark.replace(/\d+/, String(Number(count) + Buffer.byteLength(piece.slice(safe.length))));
    at = index + mark.length;
  }
  if (at > 0) return output + text.slice(at);
  return Buffer.byteLength(text) > maxBytes ? withoutHalfSecret(text, known) : text;
}
