// Secret-named values with no ":" or "=" after the name: in XML, after a flag, and in SQL, Dockerfiles and .netrc.

import { kindOfName, type NameKind } from "../names.js";
import { endOfMatch, type SecretSpan } from "../spans.js";
import { isSecretValue, looksGenerated } from "../values.js";
import { readLiteral } from "./field-value.js";

/** Pattern source for what follows the name. After a space, only a quoted word or one with a digit counts. */
export const TO_UNASSIGNED_VALUE = String.raw`>|\\{0,7}["'] value=| (?=\\{0,7}["']|[^\s"'\\]{0,63}\d)`;

const ELEMENT_TEXT = /[^<>"\r\n\\]{1,2048}(?=<\/)/y;
const ONE_WORD = /^[^\s:=-][^\s:]*$/;
const VARIABLE = /^[A-Z][A-Z\d]*_[A-Z\d_]+$/;
const NO_PUNCTUATION = /^[\w+/=!#%*@^-]+$/;

/** Most words after a name and a space are prose, so little passes here. */
function isMeantAsValue(name: string, kind: NameKind, value: string, quoted: boolean): boolean {
  if (!ONE_WORD.test(value)) return false;
  if (name.startsWith("--") || (name === "PASSWORD" && quoted)) return true;
  return (kind === "password" || VARIABLE.test(name)) && NO_PUNCTUATION.test(value) && looksGenerated(value);
}

/** The value at `at`, which `name` and `separator` stand before. Returns where it stopped reading. */
export function readUnassigned(
  text: string,
  { name, separator }: { name: string; separator: string },
  at: number,
  found: SecretSpan[],
): number {
  const isElement = separator === ">";
  const { start, end } = isElement
    ? { start: at, end: Math.max(at, endOfMatch(ELEMENT_TEXT, text, at)) }
    : readLiteral(text, at);
  const [value, quoted] = [text.slice(start, end), start > at];
  const kind = value === "" ? undefined : kindOfName(name);
  if (!kind || kind === "cookie" || kind === "authorization") return at;
  const isValue = isElement || (separator === " " ? isMeantAsValue(name, kind, value, quoted) : quoted);
  if (!isValue || !isSecretValue(kind, value)) return at;
  found.push({ start, end, family: "field" });
  return end;
}
