import { eachMatch, endOfMatch, type SecretSpan } from "./spans.js";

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

/** Where the key that begins before `from` ends: after its END line, or after its last line if cut off. */
function endOfKey(text: string, from: number, closing: string): number | undefined {
  let end: number | undefined;
  let shortLines = 0;
  let firstShortEnd: number | undefined;
  for (let at = from; shortLines <= 2; ) {
    const start = endOfMatch(GAP, text, endOfMatch(JOINT, text, endOfMatch(GAP, text, at)));
    if (end !== undefined && text.startsWith(closing, start)) return start + closing.length;
    at = end === undefined ? endOfMatch(HEADER, text, start) : -1;
    if (at >= 0) continue;
    at = endOfLine(text, start);
    if (at === start) break;
    if (at - start >= MIN_LINE) [end, shortLines, firstShortEnd] = [at, 0, undefined];
    else if (end === undefined) break;
    else if (shortLines++ === 0 && !/^[ :]/.test(text.charAt(at))) firstShortEnd = at;
  }
  return firstShortEnd ?? end;
}

/** Where the lines of a key whose beginning was cut off start. */
function startOfTail(text: string, marker: number, floor: number): number | undefined {
  const lines = text
    .slice(Math.max(floor, marker - 16_384), marker)
    .split(/(\r?\n[ \t]{0,64}|(?:\\{1,8}[rn]){1,2})/);
  if (lines.pop() !== "") return undefined;
  let start = marker;
  while (lines.length > 1) {
    const gap = lines.pop() ?? "";
    const line = lines.pop() ?? "";
    if (!/^[A-Za-z0-9+/=]+$/.test(line)) break;
    start -= gap.length + line.length;
  }
  return marker - start > MIN_LINE ? start : undefined;
}

/** PEM, OpenSSH and PGP private keys with their markers. Code that only names a marker is left alone. */
export function findPrivateKeys(text: string, found: SecretSpan[]): void {
  if (!text.includes("PRIVATE KEY")) return;
  let floor = 0;
  eachMatch(MARKER, text, ({ 0: marker, 1: side, index }, after) => {
    const start = side === "BEGIN" ? index : startOfTail(text, index, floor);
    const end = side === "BEGIN" ? endOfKey(text, after, marker.replace("BEGIN", "END")) : after;
    if (start !== undefined && end !== undefined) found.push({ start, end, family: "private-key" });
    floor = end ?? after;
    return floor;
  });
}
