import { eachMatchAt } from "./cues.js";
import { endOfMatch, type SecretSpan } from "./spans.js";
import { isPlaceholder } from "./values.js";

// A password may hold "/" and "@", but "host:3000/@scope" has none. No match crosses the next "://".
const USER_INFO =
  /(:\\?\/\\?\/[^\s:/"'\\?#[]{0,256}:)(?!\d{1,5}[,']|\$\{)((?:[^\s"\\:@]|:(?!\/\/)){1,2048}(?:@[^\s"'\\:@?,]{0,256}(?<!\/)){0,8})@(?=[\w[$/{<])/y;
const BACK_TO_SCHEME = /(?<=(:\\?\/\\?\/[^\s"@]{1,2304}?))@/y;
const PORT = /^\d{1,5}[/?#]/;
const PORT_AND_QUERY = /=|[/?#]$/;
const AFTER_DATABASE_SCHEME = /(?<=(?:postgres|sql|mariadb|mongodb|redis|amqp)[\w+]{0,16})/iy;
const KEYWORD =
  /(?:^|[;"'\s=])(?:server|data source|host|user(?: id|name)?|uid|database|initial catalog|dsn|driver)=/i;
const KEYWORD_VALUE =
  /\{[^}"\\\r\n]{1,256}\}(?=;)|[^;"'`\\\r\n][^;"`\\\r\n]{0,2047}?(?=[;"`\r\n]|\\+["nr]|'(?!\w)|$)/y;
const STAND_IN = /^(?:pass(?:(?:%[\dA-F]{2})?word|wd)?|pwd?|secret|token|[A-Z_]*PASS(?:WORD)?)$/;

const isStandIn = (password: string): boolean => STAND_IN.test(password) || isPlaceholder(password);

/** Where a "://" stands before an "@". There are far fewer of those than links. */
function placesOfUserInfo(text: string): number[] {
  const places: number[] = [];
  for (let at = text.indexOf("@"); at >= 0; at = text.indexOf("@", at + 1)) {
    BACK_TO_SCHEME.lastIndex = at;
    const before = BACK_TO_SCHEME.exec(text)?.[1];
    if (before) places.push(at - before.length);
  }
  return places;
}

/** `host:3000/a@b` and `host:5432?user=a@b` hold no password, but a database's `app:1234/x@host` does. */
function startsWithPort(text: string, schemeEnd: number, password: string): boolean {
  if (!PORT.test(password)) return false;
  if (PORT_AND_QUERY.test(password)) return true;
  return password.includes("/") && endOfMatch(AFTER_DATABASE_SCHEME, text, schemeEnd) < 0;
}

/** The password in `Server=db;Password=…;`, whose value starts at `start`. Gives its end, or -1. */
export function readKeywordPassword(text: string, name: string, start: number, found: SecretSpan[]): number {
  if (!/^(?:password|pwd)$/i.test(name)) return -1;
  const nameStart = start - name.length - 1;
  const end = endOfMatch(KEYWORD_VALUE, text, start);
  if (end < 0) return -1;
  const before = text.slice(Math.max(0, nameStart - 256), nameStart);
  const isAmongKeywords =
    (/; ?$/.test(before) && KEYWORD.test(before)) ||
    (text[end] === ";" && KEYWORD.test(text.slice(end, end + 32)));
  if (!isAmongKeywords || isStandIn(text.slice(start, end))) return -1;
  found.push({ start, end, family: "field" });
  return end;
}

/** The password in `scheme://user:password@host`. */
export function findConnectionPasswords(text: string, found: SecretSpan[]): void {
  eachMatchAt(
    placesOfUserInfo(text),
    USER_INFO,
    text,
    ({ 1: before = "", 2: password = "", index }, after) => {
      if (startsWithPort(text, index, password)) return index + 1;
      if (!isStandIn(password)) {
        found.push({ start: index + before.length, end: after - 1, family: "connection-string" });
      }
      return after;
    },
  );
}
