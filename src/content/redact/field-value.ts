import { endOfMatch, type Span } from "./spans.js";

/** `quoted` and `block` are literals. A `line` runs to its end, as in .env and YAML; a `word` is inside a line. */
export interface FieldValue extends Span {
  readonly form: "quoted" | "block" | "line" | "word";
}

const OPENING_QUOTE = /(?:\\{7}|\\{3}|\\)?["'`]/y;
const BLOCK_HEADER = /[|>][+-]?\r?\n[ ]+/y;
const REST_OF_LINE = /[^\r\n]*/y;
const WORD = /[^\s"'`\\&;,]*/y;
const ESCAPED_LINE = /[^\s"\\]*/y;

/** Each level of JSON nesting doubles the backslashes before a quote and adds one: 0, 1, 3, 7. */
function endOfQuoted(text: string, start: number, quote: string, depth: number): number {
  let backslashes = 0;
  for (let at = start; at < text.length; at++) {
    const character = text[at];
    if (character === "\n" || character === "\r") return at;
    if (character === quote) {
      if (backslashes % (2 * depth + 2) === depth) return at - depth;
      if (backslashes < depth) return at - backslashes;
    }
    backslashes = character === "\\" ? backslashes + 1 : 0;
  }
  return text.length;
}

function endOfBlock(text: string, start: number, indent: string): number {
  let end = endOfMatch(REST_OF_LINE, text, start);
  for (;;) {
    const next = end + (text[end] === "\r" ? 2 : 1);
    if (!text.startsWith(indent, next)) return end;
    end = endOfMatch(REST_OF_LINE, text, next);
  }
}

/** Where a field's name stands: first on a line, first on a line inside a JSON string, or later. */
export type Place = "line" | "escaped-line" | "inline";

export function readValue(text: string, at: number, place: Place): FieldValue {
  const quoted = endOfMatch(OPENING_QUOTE, text, at);
  if (quoted >= 0) {
    const end = endOfQuoted(text, quoted, text.charAt(quoted - 1), quoted - at - 1);
    return { start: quoted, end, form: "quoted" };
  }
  if (place === "inline") return { start: at, end: endOfMatch(WORD, text, at), form: "word" };
  if (place === "escaped-line") {
    const end = endOfMatch(ESCAPED_LINE, text, at);
    return { start: at, end, form: text[end] === " " ? "word" : "line" };
  }
  const block = endOfMatch(BLOCK_HEADER, text, at);
  if (block >= 0) {
    const indent = text.slice(text.indexOf("\n", at) + 1, block);
    return { start: block, end: endOfBlock(text, block, indent), form: "block" };
  }
  const line = text.slice(at, endOfMatch(REST_OF_LINE, text, at));
  // A comment follows, or the next of several assignments.
  const stop = line.search(/\s(?:#|\\$|\w+=)|[&;][A-Za-z_][\w ]{1,32}=/);
  return { start: at, end: at + (stop < 0 ? line : line.slice(0, stop)).trimEnd().length, form: "line" };
}
