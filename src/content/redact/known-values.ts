import { eachMatch, endOfMatch, type Span, spansOutsideHandles } from "./spans.js";

export type Encoding = "raw" | "json" | "url" | "html" | "hex" | "base64";

export interface KnownValueSpan extends Span {
  readonly name: string;
  readonly encoding: Encoding;
}

type Search = (text: string, visit: (start: number, end: number) => void) => void;

/** Shorter hex and base64 forms would turn up by chance. */
const MIN_ENCODED_BYTES = 6;
/** A long value is matched piece by piece, as one pattern for all of it would not compile. */
const PIECE_LENGTH = 48;
const SHORT_ESCAPES: Readonly<Record<string, string>> = {
  '"': '"',
  "'": "'",
  "/": "/",
  "\b": "b",
  "\f": "f",
  "\n": "n",
  "\r": "r",
  "\t": "t",
};
const ENTITY_NAMES: Readonly<Record<string, string>> = {
  "&": "amp",
  "<": "lt",
  ">": "gt",
  '"': "quot",
  "'": "apos",
  "\u00a0": "nbsp",
};
const LINE_WRAP = "(?:\\r?\\n|\\\\n)?";

const eitherCase = (hex: string): string =>
  hex.replace(/[a-f]/g, (digit) => `[${digit}${digit.toUpperCase()}]`);
const unitsOf = (character: string): string[] =>
  character.split("").map((unit) => unit.charCodeAt(0).toString(16).padStart(4, "0"));

/** An HTML character reference, escaped once or twice. JSON may in turn escape its ampersand. */
function entity(character: string, backslashes: string): string {
  const code = character.codePointAt(0) ?? 0;
  const name = ENTITY_NAMES[character];
  const named = name ? `|${name}|${name.toUpperCase()}` : "";
  return `(?:&|${backslashes}u0026)(?:amp;)?(?:#0{0,4}${code}|#[xX]0{0,4}${eitherCase(code.toString(16))}${named});`;
}

/** Pattern source for one character: as it is, URL-encoded or HTML-escaped once or twice, or JSON-escaped up to three times. */
function spellings(character: string, afterBackslash = false): string {
  // A run of backslashes has already taken the next escape's own, which leaves one way to match.
  const backslashes = afterBackslash ? "" : "(?:\\\\{1,7}|%5[cC])";
  const units = unitsOf(character);
  const forms = [
    entity(character, backslashes),
    Buffer.from(character)
      .toString("hex")
      .replace(/../g, (byte) => `%(?:25)?${eitherCase(byte)}`),
    units.map((unit, index) => `${index ? "\\\\{1,7}" : backslashes}u${eitherCase(unit)}`).join(""),
  ];
  const short = SHORT_ESCAPES[character];
  if (short && !(afterBackslash && short === character)) forms.push(backslashes + short);
  if (character === " ") forms.push("\\+");
  return `(?:${[...forms, units.map((unit) => `\\u${unit}`).join("")].join("|")})`;
}

function textParts(value: string): string[] {
  return (value.match(/\\+|./gsu) ?? []).map((part, index, parts) => {
    if (!part.startsWith("\\")) return spellings(part, parts[index - 1]?.startsWith("\\"));
    const most = index === parts.length - 1 ? 2 * part.length : 8 * part.length + 7;
    return `(?:\\\\u005[cC]|\\\\|%(?:25)?5[cC]){${part.length},${most}}`;
  });
}

function base64Part(character: string): string {
  if (character === "+") return `(?:-|${spellings("+")})`;
  return character === "/" ? `(?:_|${spellings("/")})` : character;
}

const wrapped = (parts: string[]): string[] => parts.map((part, index) => (index ? LINE_WRAP + part : part));

function searchFor(parts: readonly string[]): Search {
  // A piece looks ahead, or its last "&" could take an "amp;" that is the value's own.
  const pieceAt = (at: number): string => {
    const end = at + PIECE_LENGTH;
    return `${parts.slice(at, end).join("")}(?=${parts.slice(end, end + 8).join("")})`;
  };
  const first = new RegExp(pieceAt(0), "g");
  const rest: RegExp[] = [];
  for (let at = PIECE_LENGTH; at < parts.length; at += PIECE_LENGTH) {
    rest.push(new RegExp(pieceAt(at), "y"));
  }
  return (text, visit) =>
    eachMatch(first, text, ({ index }, after) => {
      let end = after;
      for (const piece of rest) {
        end = endOfMatch(piece, text, end);
        if (end < 0) return index + 1;
      }
      visit(index, end);
      return end;
    });
}

/** The value's base64 when `offset` other bytes come before it in a group of three. */
function base64Search(bytes: Buffer, offset: number): Search {
  const encoded = Buffer.concat([Buffer.alloc(offset), bytes]).toString("base64");
  const bits = (offset + bytes.length) * 8;
  const own = encoded.slice(Math.ceil((offset * 8) / 6), Math.floor(bits / 6));
  // The character at each edge mixes the value's bits with its neighbour's.
  const edge = bits % 6 === 0 ? [] : ["(?:[\\w+/-](?:=|%3[dD]){0,2})?"];
  const search = searchFor([...wrapped([...own].map(base64Part)), ...edge]);
  return (text, visit) =>
    search(text, (start, end) => {
      const hasEdge = offset > 0 && /^[^\\%]{0,2}[\w+/-]$/.test(text.slice(Math.max(0, start - 3), start));
      visit(hasEdge ? start - 1 : start, end);
    });
}

function searchesFor(value: string): (readonly [Search, Encoding | undefined])[] {
  const text = [searchFor(textParts(value)), undefined] as const;
  const bytes = Buffer.from(value);
  if (bytes.length < MIN_ENCODED_BYTES) return [text];
  const hex = searchFor(wrapped((bytes.toString("hex").match(/../g) ?? []).map(eitherCase)));
  return [text, [hex, "hex"], ...[0, 1, 2].map((offset) => [base64Search(bytes, offset), "base64"] as const)];
}

function encodingOf(written: string, value: string): Encoding {
  if (written === value) return "raw";
  if (written.split(";").length > value.split(";").length) return "html";
  const escapes = (text: string): number => text.split("\\").length;
  return escapes(written) > escapes(value) ? "json" : "url";
}

/** Prepares a search for the given values, by name, in each way that they are commonly written. */
export function knownValueFinder(
  values: Readonly<Record<string, string>>,
): (text: string) => KnownValueSpan[] {
  const known = Object.entries(values)
    .filter(([, value]) => value !== "")
    .map(([name, value]) => ({ name, value, searches: searchesFor(value) }));
  const find = (text: string): KnownValueSpan[] => {
    const found: KnownValueSpan[] = [];
    for (const { name, value, searches } of known) {
      if (text.length < value.length) continue;
      for (const [search, encoding] of searches) {
        search(text, (start, end) =>
          found.push({ start, end, name, encoding: encoding ?? encodingOf(text.slice(start, end), value) }),
        );
      }
    }
    return found;
  };
  return (text) => (known.length === 0 ? [] : spansOutsideHandles(text, find));
}
