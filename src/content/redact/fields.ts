import { eachMatchAt } from "./cues.js";
import { type FieldValue, type Place, readValue } from "./field-value.js";
import { readAuthorization, readCookies } from "./headers.js";
import {
  kindOfName,
  MAX_NAME_LENGTH,
  mentionsSecret,
  NAME_ENDING,
  NAME_SUFFIX,
  type NameKind,
} from "./names.js";
import { endOfMatch, type SecretSpan } from "./spans.js";
import { isOpaque, isSecretValue, looksGenerated } from "./values.js";

const FIELD = new RegExp(
  `${NAME_ENDING}${NAME_SUFFIX}((?:\\\\{0,7}["']\\]?)?[ \\t]{0,32}(?::(?!:)|=(?![=>])|(?<=["'] ?)=>)[ \\t]{0,32})`,
  "iy",
);
const NAME_CHARACTER = /[\w.-]/;
const LINE_START =
  /(?<=(?:^|[\r\n])\uFEFF?(?: {0,8}\d{1,7}[\t:→])?[ \t]{0,64}(?:export |ENV |- |# ?|[+>] ?)?)/y;
const ESCAPED_LINE_START = /(?<=(?:\\n|") {0,64}(?:export |- )?)/y;
const EXPRESSION =
  /^(?:[!&*(<[{/]|[\w$.?]+[([<]|[\w$]+(?:[?!]?\.[A-Za-z_$][\w$]*)+!?[,;)]*$)|[,;{(]$|\s[|&?+=]/;
const TYPE_NAME =
  /^(?:str|any|unknown|never|void|number|int|bytes|bool|boolean|object|text|[A-Z][a-z]+(?:[A-Z][a-z]+)*)$/;

function startOfName(text: string, ending: number): number {
  let start = ending;
  while (ending - start < MAX_NAME_LENGTH && NAME_CHARACTER.test(text.charAt(start - 1))) start--;
  // The "n" of an escaped line break.
  return text[start - 1] === "\\" && start < ending ? start + 1 : start;
}

function placeOf(text: string, name: number): Place {
  if (endOfMatch(LINE_START, text, name) >= 0) return "line";
  return endOfMatch(ESCAPED_LINE_START, text, name) >= 0 ? "escaped-line" : "inline";
}

/** Without quotes, a value may as well be a variable, a call or a type. */
function isBareSecret(
  name: string,
  kind: NameKind,
  separator: string,
  value: string,
  form: FieldValue["form"],
): boolean {
  if (!isSecretValue(kind, value)) return false;
  if (separator === "=" && !/[a-z]/.test(name))
    return !/^[\w$.]+[([]["'\w]*[)\]]?[,;]?$|^process\.env/.test(value);
  if (/^[\w+/.=~-]+$/.test(value) && value.length >= 24 && looksGenerated(value) && !mentionsSecret(value))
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
  eachMatchAt(cues, FIELD, text, ({ 1: separator = "", index }, after) => {
    const nameStart = startOfName(text, index);
    const name = text.slice(nameStart, after - separator.length);
    const kind = kindOfName(name);
    if (kind === undefined) return after;
    if (kind === "authorization") return readAuthorization(text, after, found);
    if (kind === "cookie") return readCookies(text, after, found);

    const isQuotedName = /["']/.test(separator);
    // Inside a value that was passed over, only single words are read again, which keeps the search linear.
    const place = isQuotedName || index < judgedUntil ? "inline" : placeOf(text, nameStart);
    const { start, end, form } = readValue(text, after, place);
    const value = text.slice(start, Math.min(end, start + 256));
    const isSecret =
      form === "quoted" || form === "block"
        ? isSecretValue(kind, form === "block" ? (value.split(/[\r\n\\]/, 1)[0] ?? "") : value) &&
          (place === "line" || !closesAString(text, nameStart, separator, text.slice(after, start), value))
        : !isQuotedName && isBareSecret(name, kind, separator, value, form);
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
