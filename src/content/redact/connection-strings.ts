import { eachMatch, type SecretSpan } from "./spans.js";
import { isPlaceholder } from "./values.js";

// A password may hold "/" and "@", but "host:3000/@scope" has none. No match crosses the next "://".
const USER_INFO =
  /(:\\?\/\\?\/[^\s:/"'\\?#[]{0,256}:)(?!\d{1,5}[/?#,']|\$\{)((?:[^\s"\\:@]|:(?!\/\/)){1,2048}(?:@[^\s"'\\:@/?,]{0,256}){0,8})@(?=[\w[$/{<])/g;
const STAND_IN = /^(?:pass(?:word|wd)?|pwd?|secret|token|[A-Z_]*PASS(?:WORD)?)$/;

/** The password in `scheme://user:password@host`. */
export function findConnectionPasswords(text: string, found: SecretSpan[]): void {
  if (!text.includes("@")) return;
  eachMatch(USER_INFO, text, ({ 1: before = "", 2: password = "", index }, after) => {
    if (!STAND_IN.test(password) && !isPlaceholder(password)) {
      found.push({ start: index + before.length, end: after - 1, family: "connection-string" });
    }
    return after;
  });
}
