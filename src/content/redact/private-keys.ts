import { eachMatch, endOfMatch, type SecretSpan, type Span } from "./spans.js";

export const PRIVATE_KEY_CUE = "PRIVATE KEY";
const MARKER = /-----(BEGIN|END) [A-Z\d ]{0,24}PRIVATE KEY(?: BLOCK)?-----/g;
/** Line breaks, real or escaped, with the indentation or line number that follows them. */
const GAP = /(?:\s|\\{1,8}[nrt]){0,64}(?:\d{1,7}[\t:|→] {0,64})?/y;
const HEADER = /(?:Proc-Type|DEK-Info|Version|Comment): [^\r\n\\"]{0,200}/y;
const BASE64 = /[A-Za-z0-9+/=]*/y;
const ESCAPED_BASE64 = /\\{1,8}(?:\/|u002[bBfF]|u003[dD])/y;
const JOINT = /(?:["'] ?[+,]?\s{1,64}\+? ?["'])?/y;
const MIN_LINE = 16;

function endOfLine(text: string, start: number): number {
  let end = endOfMatch(BASE64, text, start);
  for (
    let next = endOfMatch(ESCAPED_BASE64, text, end);
    next >= 0;
    next = endOfMatch(ESCAPED_BASE64, text, end)
  ) {
    end = endOfMatch(BASE64, text, next);
  }
  return end;
}

/**
 * A key from its BEGIN line to its END line, or to its last line if cut off.
 * One that is written as several strings gives a span for each, so that the quotes between them stay.
 */
function readKey(text: string, marker: Span, closing: string): Span[] {
  const pieces = [{ ...marker }];
  /** How far the key is sure to reach. */
  let end = 0;
  let shortLines = 0;
  for (let at = marker.end; shortLines <= 2; ) {
    const gap = endOfMatch(GAP, text, at);
    const joint = endOfMatch(JOINT, text, gap);
    const start = endOfMatch(GAP, text, joint);
    const isClosing = text.startsWith(closing, start);
    const header = end === 0 ? endOfMatch(HEADER, text, start) : -1;
    at = isClosing ? start + closing.length : Math.max(header, endOfLine(text, start));
    if (at === start || (end === 0 && header < 0 && (isClosing || at - start < MIN_LINE))) break;
    const last = pieces.at(-1);
    if (last && joint === gap) last.end = at;
    else pieces.push({ start, end: at });
    if (header >= 0) continue;
    shortLines = at - start >= MIN_LINE ? 0 : shortLines + 1;
    if (shortLines === 0 || (shortLines === 1 && joint === gap && !/[ :]/.test(text.charAt(at)))) end = at;
    if (isClosing) break;
  }
  return pieces
    .filter(({ start }) => start < end)
    .map((piece) => ({ ...piece, end: Math.min(piece.end, end) }));
}

/** A key whose beginning was cut off, read backwards from its END line. */
function readTail(text: string, { start: marker, end }: Span, floor: number): Span[] {
  const lines = text
    .slice(Math.max(floor, marker - 16_384), marker)
    .split(/(\r?\n[ \t]{0,64}|(?:\\{1,8}[rn]){1,2})/);
  if (lines.pop() !== "") return [];
  let start = marker;
  while (lines.length > 1) {
    const gap = lines.pop() ?? "";
    const line = lines.pop() ?? "";
    const content = line.slice(line.lastIndexOf('"') + 1);
    if (!/^[A-Za-z0-9+/=]+$/.test(content)) break;
    start -= gap.length + content.length;
    if (content !== line) break;
  }
  return marker - start > MIN_LINE ? [{ start, end }] : [];
}

/** PEM, OpenSSH and PGP private keys with their markers. Code that only names a marker is left alone. */
export function findPrivateKeys(text: string, cues: readonly number[], found: SecretSpan[]): void {
  if (!cues.some((at) => text.startsWith(PRIVATE_KEY_CUE, at))) return;
  let floor = 0;
  eachMatch(MARKER, text, ({ 0: marker, 1: side, index }, after) => {
    const line = { start: index, end: after };
    const spans =
      side === "BEGIN" ? readKey(text, line, marker.replace("BEGIN", "END")) : readTail(text, line, floor);
    for (const span of spans) found.push({ ...span, family: "private-key" });
    floor = spans.at(-1)?.end ?? after;
    return floor;
  });
}
