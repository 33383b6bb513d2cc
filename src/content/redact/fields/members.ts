// Values that do not stand right after their name: JSON numbers, lists, later lines and name/value pairs.

import type { NameKind } from "../names.js";
import { endOfMatch, type SecretSpan } from "../spans.js";
import { isSecretValue } from "../values.js";
import { readValue } from "./field-value.js";

const QUOTE = String.raw`\\{0,7}["']`;
const GAP = String.raw`(?:\s|\\{1,4}[nrt]){0,256}`;
const OTHER_MEMBER = String.raw`${QUOTE}\w{1,32}${QUOTE}: ?[\w"'\\]{1,64},${GAP}`;

/** Pattern source for what stands between the two halves of `"name": "DB_PASSWORD", "value": "…"`. */
export const TO_PAIRED_VALUE = String.raw`(?:${QUOTE})?(?:,|\r?\n|(?:\\{1,4}r)?\\{1,4}n)${GAP}(?:${OTHER_MEMBER}){0,3}?(?:${QUOTE})?(?:parameter)?value(?:${QUOTE})? ?:[ \t]{0,32}`;

const PAIR_LABEL = new RegExp(
  String.raw`(?<=(?:name|key)(?:${QUOTE})? ?: {0,8}(?:${QUOTE})?[\w/.-]{0,128})`,
  "iy",
);
const SPACE = new RegExp(GAP, "y");
const NUMBER = new RegExp(String.raw`-?\d{3,256}(?:\.\d{1,256})?(?=${GAP}[,}\]])`, "y");
const FIRST_ITEM = new RegExp(String.raw`\[${GAP}(?=${QUOTE})`, "y");
const NEXT_ITEM = new RegExp(`${QUOTE}${GAP},${GAP}(?=${QUOTE})`, "y");

export const isPairName = (text: string, name: number): boolean => endOfMatch(PAIR_LABEL, text, name) >= 0;
export const opensList = (text: string, at: number): boolean => endOfMatch(FIRST_ITEM, text, at) >= 0;
export const afterSpace = (text: string, at: number): number => endOfMatch(SPACE, text, at);

/** Judges each string of the list that opens at `at`. Gives the end of the last one. */
export function readList(text: string, at: number, kind: NameKind, found: SecretSpan[]): number {
  let last = at;
  for (let item = endOfMatch(FIRST_ITEM, text, at); item >= 0; item = endOfMatch(NEXT_ITEM, text, last)) {
    const { start, end } = readValue(text, item, "inline");
    if (isSecretValue(kind, text.slice(start, end))) found.push({ start, end, family: "field" });
    last = end;
  }
  return last;
}

/** Where a JSON number that is a secret ends, or -1. Under a name such as `token`, a number is an id or a count. */
export function endOfSecretNumber(text: string, at: number, kind: NameKind): number {
  return kind === "maybe" ? -1 : endOfMatch(NUMBER, text, at);
}
