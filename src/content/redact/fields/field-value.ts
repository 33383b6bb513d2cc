import { endOfMatch, type Span } from "../spans.js";

/** `quoted` and `block` are literals. A `line` runs to its end, as in .env and YAML; a `word` is inside a line. */
export interface FieldValue extends Span {
  readonly form: "quoted" | "block" | "line" | "word";
}

const OPENING_QUOTE = /(?:\\{7}|\\{3}|\\)?["'`]/y;
const BLOCK_HEADER = /[|>][+-]?((?:\r?\n|(?:\\{1,4}r)?\\{1,4}n) +)/y;
const REST_OF_LINE = /[^\r\n]*/y;
const REST_OF_ESCAPED_LINE = /[^"\\]*/y;
const AFTER_JSON_STRING = /[,:\]}\r\n]|$/y;
const WORD = /[^\s"'`\\&;,]*/y;
const NO_LITERAL = /[$`<[{(]|\\{0,7}["'](?:[\s,:\]}]|\\|$)/y;
const END_OF_ESCAPED_LINE = /[\r\n]|(?<!\\)(?:\\*"|\\+[nr])|$/g;
const ESCAPED_LINE = /[^\s"\\]*/y;

/** Each level of JSON nesting doubles the backslashes before a quote and adds one: 0, 1, 3, 7. */
function endOfQuoted(
  text: string,
  start: number,
  quote: string,
  depth: number,
  position: NamePosition,
): number {
  let backslashes = 0;
  for (let at = start; at < text.length; at++) {
    const character = text[at];
    if (character === "\n" || character === "\r") return at;
    // Any quote that is not escaped at this level closes this string or one around it.
    if (character === quote && (backslashes + 1) % (2 * depth + 2) !== 0)
      return at - (backslashes % (depth + 1));
    // An unclosed single quote inside a JSON string ends with that string.
    const mayEndString = character === '"' && quote !== '"' && position !== "line" && backslashes % 2 === 0;
    if (mayEndString && endOfMatch(AFTER_JSON_STRING, text, at + 1) >= 0) return at;
    backslashes = character === "\\" ? backslashes + 1 : 0;
  }
  return text.length;
}

/** A YAML block scalar. `gap` is the line break and indentation before each of its lines. */
function readBlock(text: string, at: number): FieldValue | undefined {
  BLOCK_HEADER.lastIndex = at;
  const gap = BLOCK_HEADER.exec(text)?.[1];
  if (gap === undefined) return undefined;
  const line = gap.startsWith("\\") ? REST_OF_ESCAPED_LINE : REST_OF_LINE;
  const start = BLOCK_HEADER.lastIndex;
  let end = endOfMatch(line, text, start);
  while (text.startsWith(gap, end)) end = endOfMatch(line, text, end + gap.length);
  return { start, end, form: "block" };
}

/** Where a field's name stands: first on a line, first on a line inside a JSON string, or later. */
export type NamePosition = "line" | "escaped-line" | "inline";

function endOfEscapedLine(text: string, at: number): number {
  END_OF_ESCAPED_LINE.lastIndex = at;
  return END_OF_ESCAPED_LINE.exec(text)?.index ?? text.length;
}

/** Inside a JSON string, only the value of an environment variable runs on past a space. */
export function readValue(text: string, at: number, position: NamePosition, isVariable = false): FieldValue {
  const quoted = endOfMatch(OPENING_QUOTE, text, at);
  if (quoted >= 0) {
    const end = endOfQuoted(text, quoted, text.charAt(quoted - 1), quoted - at - 1, position);
    return { start: quoted, end, form: "quoted" };
  }
  if (position === "inline") return { start: at, end: endOfMatch(WORD, text, at), form: "word" };
  const block = readBlock(text, at);
  if (block) return block;
  if (position === "escaped-line" && !isVariable) {
    const end = endOfMatch(ESCAPED_LINE, text, at);
    return { start: at, end, form: text[end] === " " ? "word" : "line" };
  }
  const line = text.slice(
    at,
    position === "line" ? endOfMatch(REST_OF_LINE, text, at) : endOfEscapedLine(text, at),
  );
  // A comment follows, or the next of several assignments.
  const stop = line.search(/\s(?:#|\\$|\w+=)|[&;][A-Za-z_][\w ]{1,32}=/);
  return { start: at, end: at + (stop < 0 ? line : line.slice(0, stop)).trimEnd().length, form: "line" };
}

/** A word or a quoted text. It is empty for an expansion, and where the quote ends a string around it. */
export function readLiteral(text: string, at: number): Span & { value: string } {
  if (endOfMatch(NO_LITERAL, text, at) >= 0) return { start: at, end: at, value: "" };
  const { start, end } = readValue(text, at, "inline");
  return { start, end, value: text.slice(start, end) };
}
