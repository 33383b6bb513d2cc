import { readKeywordPassword } from "../connection-strings.js";
import { eachMatchAt } from "../cues.js";
import {
  kindOfName,
  kindOfPlural,
  MAX_NAME_LENGTH,
  mentionsSecret,
  NAME_ENDING,
  NAME_SUFFIX,
  type NameKind,
} from "../names.js";
import { endOfMatch, type SecretSpan } from "../spans.js";
import { isOpaque, isSecretValue, looksGenerated } from "../values.js";
import { PROGRAMS, readCommandPassword } from "./commands.js";
import { type FieldValue, type NamePosition, readValue } from "./field-value.js";
import { readAuthorization, readCookies } from "./headers.js";
import {
  afterSpace,
  endOfSecretNumber,
  isPairName,
  opensList,
  readList,
  TO_PAIRED_VALUE,
} from "./members.js";
import { readUnassigned, TO_UNASSIGNED_VALUE } from "./unassigned.js";

/** How each way to a value begins. Most names are words in a sentence, and this rules them out at once. */
const MAY_LEAD_TO_VALUE = String.raw`(?=[\\"':=>\t]|[,\r\n]\s*[\\"'vp]| (?![a-z]+\s))`;
const FIELD = new RegExp(
  `${NAME_ENDING}(?:(s)|${NAME_SUFFIX})${MAY_LEAD_TO_VALUE}(?:((?:\\\\{0,7}["']\\]?)?[ \\t]{0,32}(?::(?!:)|=(?![=>])|(?<=["'] ?)=>)[ \\t]{0,32})|(${TO_PAIRED_VALUE})|(${TO_UNASSIGNED_VALUE}))|(${PROGRAMS.join("|")})`,
  "iy",
);
const NAME_BEFORE = new RegExp(String.raw`(?<=([\w.-]{0,${MAX_NAME_LENGTH}}))`, "y");
const LINE_START =
  /(?<=(?:^|[\r\n])\uFEFF?(?: {0,8}\d{1,7}[\t:→])?[ \t]{0,64}(?:export |ENV |- |# ?|[+>] ?)?)/y;
const ESCAPED_LINE_START = /(?<=(?:\\n|") {0,64}(?:export |- )?)/y;
const EXPRESSION =
  /^(?:[!&*(<[{/]|this\.#|[\w$.?]+[([<]|[\w$]+(?:[?!]?\.[A-Za-z_$][\w$]*)+!?[,;)]*$)|[,;{(]$|\s[|&?+=]/;
const TYPE_NAME =
  /^(?:str|any|unknown|never|void|number|int|bytes|bool|boolean|object|text|[A-Z][a-z]+(?:[A-Z][a-z]+)*)$/;
/** One capitalised word that is none of the types that a password is given. */
const PLAIN_WORD =
  /^(?!(?:Str|Text|Any|Bytes|Buffer|Data|Object|Option|Maybe|Field|Input|Value|Hash|Schema|Char|Varchar|Bool|Boolean|Int|Integer|Number|Sensitive)$)[A-Z][a-z]+$/;
/** A bracket that is never closed, or one with letters right after it, as no code has. */
const STRAY_BRACKET =
  /^(?=.*\d)(?=[^\s"'`,;]+$)(?:[^)\]}>]*[([{<][^)\]}>]*[^.([{<)\]}>]$|.*[)\]}][A-Za-z\d])/;

function startOfName(text: string, ending: number): number {
  NAME_BEFORE.lastIndex = ending;
  const start = ending - (NAME_BEFORE.exec(text)?.[1]?.length ?? 0);
  // The "n" of an escaped line break.
  return text[start - 1] === "\\" && start < ending ? start + 1 : start;
}

function positionOf(text: string, name: number): NamePosition {
  if (endOfMatch(LINE_START, text, name) >= 0) return "line";
  return endOfMatch(ESCAPED_LINE_START, text, name) >= 0 ? "escaped-line" : "inline";
}

function isVariable(name: string, separator: string): boolean {
  return separator === "=" && !/[a-z]/.test(name);
}

/** Without quotes, a value may as well be a variable, a call or a type. */
function isBareLiteral(
  name: string,
  kind: NameKind,
  separator: string,
  value: string,
  form: FieldValue["form"],
): boolean {
  if (isVariable(name, separator)) return !/^[\w$.]+[([]["'\w]*[)\]]?[,;]?$|^process\.env/.test(value);
  if (/^[\w+/.=~-]+$/.test(value) && value.length >= 24 && looksGenerated(value) && !mentionsSecret(value))
    return true;
  const isYamlPassword = form === "line" && kind !== "maybe" && separator.startsWith(":");
  if (isYamlPassword && (STRAY_BRACKET.test(value) || (kind === "password" && PLAIN_WORD.test(value))))
    return true;
  if (EXPRESSION.test(value)) return false;
  if (looksGenerated(value)) return true;
  if (/^[\d.]{0,3}$|^[^(]*\):?$|\}$|\s|^(?:Ui|I)nt\d/.test(value)) return false;
  if (name.startsWith("--") || (form === "line" && isOpaque(value))) return true;
  if (kind === "maybe") return false;
  if (!/^[A-Za-z_$]+$/.test(value)) return separator.trim() === separator || /\d$|[^\w$]/.test(value);
  return form === "line" && !separator.startsWith(" ") && !TYPE_NAME.test(value);
}

/** Values of secret-named fields and headers, in JSON, YAML, .env text, query strings and code. */
export function findFields(text: string, cues: readonly number[], found: SecretSpan[]): void {
  let judgedUntil = 0;
  let listedUntil = 0;
  // Records and code use the same few names again and again.
  const kinds = new Map<string, NameKind | undefined>();
  eachMatchAt(cues, FIELD, text, (match, matchEnd) => {
    const { 1: plural, 2: direct, 3: paired = "", 4: unassigned, 5: program, index } = match;
    if (program) return readCommandPassword(text, index, found);
    const nameStart = startOfName(text, index);
    const nameEnd = matchEnd - (direct ?? unassigned ?? paired).length;
    if (paired && !isPairName(text, nameStart)) return nameEnd;
    const name = text.slice(nameStart, nameEnd);
    if (unassigned) return readUnassigned(text, { name, separator: unassigned }, matchEnd, found);
    const singular = plural ? name.slice(0, -1) : name;
    if (!kinds.has(singular)) kinds.set(singular, kindOfName(singular));
    const kindOfOne = kinds.get(singular);
    if (kindOfOne === undefined) return matchEnd;
    const separator = direct ?? paired.slice(paired.toLowerCase().lastIndexOf("value") + "value".length);
    const isQuotedName = /["']/.test(separator);
    const after = isQuotedName ? afterSpace(text, matchEnd) : matchEnd;
    const isList = opensList(text, after);
    const kind = plural ? kindOfPlural(name, kindOfOne, isList) : kindOfOne;
    if (kind === undefined) return matchEnd;
    if (kind === "authorization") return readAuthorization(text, after, found);
    if (kind === "cookie") return readCookies(text, after, found);
    if (isList) {
      if (after >= listedUntil) listedUntil = readList(text, after, kind, found);
      return after;
    }
    const numberEnd = isQuotedName ? endOfSecretNumber(text, after, kind) : -1;
    if (numberEnd >= 0) {
      found.push({ start: after, end: numberEnd, family: "field" });
      return numberEnd;
    }
    const keywordEnd = separator === "=" ? readKeywordPassword(text, name, after, found) : -1;
    if (keywordEnd >= 0) return keywordEnd;

    // Inside a value that was passed over, only single words are read again, which keeps the search linear.
    const label = paired ? matchEnd - separator.length - "value".length : nameStart;
    const position = isQuotedName || index < judgedUntil ? "inline" : positionOf(text, label);
    const { start, end, form } = readValue(text, after, position, isVariable(name, separator));
    const value = text.slice(start, Math.min(end, start + 256));
    const isSecret =
      form === "quoted" || form === "block"
        ? isSecretValue(kind, form === "block" ? (value.split(/[\r\n\\]/, 1)[0] ?? "") : value) &&
          (position === "line" || !closesAString(text, nameStart, separator, text.slice(after, start), value))
        : !isQuotedName && isBareLiteral(name, kind, separator, value, form) && isSecretValue(kind, value);
    if (isSecret) found.push({ start, end, family: "field" });
    judgedUntil = Math.max(judgedUntil, end);
    return isSecret || form === "word" ? end : after;
  });
}

/** In `"password: " + value` and `"password=", next` the quote ends a string, and code follows it. */
function closesAString(text: string, name: number, separator: string, quote: string, value: string): boolean {
  // `ready ? "password" : "text"`
  if (/["'] :/.test(separator) && /\? \\*["']$/.test(text.slice(Math.max(0, name - 10), name))) return true;
  // A member's value is quoted as its name is.
  return !separator.startsWith(quote) && /^(?:[\s,:\]}]|[;.+]\s|\)+(?:[\s,;.]|$))/.test(value);
}
