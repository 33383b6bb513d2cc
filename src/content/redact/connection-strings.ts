import { eachMatchAt } from "./cues.js";
import type { SecretSpan } from "./spans.js";
import { isPlaceholder } from "./values.js";

// A password may hold "/" and "@", but "host:3000/@scope" has none. No match crosses the next "://".
const USER_INFO =
  /(:\\?\/\\?\/[^\s:/"'\\?#[]{0,256}:)(?!\d{1,5}[/?#,']|\$\{)((?:[^\s"\\:@]|:(?!\/\/)){1,2048}(?:@[^\s"'\\:@?,]{0,256}(?<!\/)){0,8})@(?=[\w[$/{<])/y;
const BACK_TO_SCHEME = /(?<=(:\\?\/\\?\/[^\s"@]{1,2304}?))@/y;
const STAND_IN = /^(?:pass(?:word|wd)?|pwd?|secret|token|[A-Z_]*PASS(?:WORD)?)$/;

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

/** The password in `scheme://user:password@host`. */
export function findConnectionPasswords(text: string, found: SecretSpan[]): void {
  eachMatchAt(
    placesOfUserInfo(text),
    USER_INFO,
    text,
    ({ 1: before = "", 2: password = "", index }, after) => {
      if (!STAND_IN.test(password) && !isPlaceholder(password)) {
        found.push({ start: index + before.length, end: after - 1, family: "connection-string" });
      }
      return after;
    },
  );
}
