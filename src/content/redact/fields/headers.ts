import { eachMatch, endOfMatch, type SecretSpan } from "../spans.js";
import { isPlaceholder, isSecretValue, looksGenerated } from "../values.js";

const OPENING = /(?:\[\s{0,32})?(?:\\{0,7}["'`])?/y;
const SCHEME = /(?:bearer|basic|token|bot|api-?key|key|negotiate|ntlm|dpop|ssws) {1,8}/iy;
const CREDENTIAL = /[^\s"'`\\,;&]*/y;
const SIGNED = /(?:digest|oauth|aws4-[\w-]{1,32}) /iy;
const SIGNATURE = /(?:signature|response|oauth_token)=\\{0,7}"?([\w%+/=-]+)/gi;
const REST_OF_LINE = /[^\r\n]{0,2048}/y;
const COOKIE_PAIR = /[\w.%$!#*+|~[\]-]{1,256}=(?:\\{0,7}"(?=\w))?/y;
const COOKIE_VALUE = /[^\s"'`\\;,]*/y;
const COOKIE_GAP = /(?:\\{0,7}")?; ?|\\{0,7}",\s{0,32}\\{0,7}"/y;
const COOKIE_ATTRIBUTE = /^(?:path|domain|expires|max-age|samesite|priority)=/i;

/** The credential in an Authorization header's value, without its scheme. Returns where it stopped reading. */
export function readAuthorization(text: string, at: number, found: SecretSpan[]): number {
  const opened = endOfMatch(OPENING, text, at);
  if (endOfMatch(SIGNED, text, opened) >= 0) {
    const line = text.slice(opened, endOfMatch(REST_OF_LINE, text, opened));
    eachMatch(SIGNATURE, line, ({ 1: value = "" }, end) => {
      found.push({ start: opened + end - value.length, end: opened + end, family: "authorization" });
      return end;
    });
    const next = line.search(/authorization/i);
    return opened + (next < 0 ? line.length : next);
  }
  const afterScheme = endOfMatch(SCHEME, text, opened);
  const start = Math.max(afterScheme, opened);
  const end = endOfMatch(CREDENTIAL, text, start);
  const value = text.slice(start, end);
  const isSecret =
    afterScheme >= 0 ? isSecretValue("secret", value) : looksGenerated(value) && !isPlaceholder(value);
  if (isSecret) found.push({ start, end, family: "authorization" });
  return end;
}

/** Each cookie's value, except short ones such as `lang=en`. Returns where it stopped reading. */
export function readCookies(text: string, at: number, found: SecretSpan[]): number {
  let end = at;
  for (let pair = endOfMatch(OPENING, text, at); pair >= 0; pair = endOfMatch(COOKIE_GAP, text, end)) {
    const start = endOfMatch(COOKIE_PAIR, text, pair);
    if (start < 0) break;
    end = endOfMatch(COOKIE_VALUE, text, start);
    const isLong = end - start >= 6;
    if (isLong && !COOKIE_ATTRIBUTE.test(text.slice(pair, start)) && !isPlaceholder(text.slice(start, end))) {
      found.push({ start, end, family: "cookie" });
    }
  }
  return end;
}
