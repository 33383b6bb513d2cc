import { isHarmless } from "./harmless.js";
import { kindOfName, mentionsSecret, type NameKind } from "./names.js";

/** A value is judged by its beginning, which bounds the work. */
const JUDGED_LENGTH = 256;

const REFERENCE =
  /^(?:<.*>|\[[\w -]*\]|\{[\w .-]*\}|%\(?\w+[%)]s?|%s|\$[A-Z_][A-Z\d_]*|\$[a-z_][a-zA-Z_]*|\$\d|__\w+__)$|^\$\(|^(?:~|\.\.?)\/|^\/(?:etc|run|var|home|usr|opt|tmp|path)\/|^(?:https?|file):\/\/[^@]*$|^(?:arn|env|vault|op):/;
/** An opening alone is no template, unless a space or a quote may have cut the expression short. */
const TEMPLATE = /[$#{]\{.*\}|(?:^|[^A-Za-z\d])[$#{]\{(?:\D*$|[\w$]+[.([ :])/;
const PLACEHOLDER =
  /^(?:(?:your|my|some|insert|enter|replace)(?:[_ -][a-z_ -]*|password)|(?:test|fake|dummy|example|sample|mock)(?:[_ -][a-z_ -]*)?|true|false|null|nil|none|undefined|yes|no|required|optional|string|todo|change[_-]?me|\W*)$|x{6}|^x+$|\*{3}|\.{3}|…|redacted|placeholder|[_-]here$|example(?:key)?$/i;
const WORDS = /^[\p{L}_$][\p{L}\p{M}_$ .,:'/?!()-]*$/u;

export function isPlaceholder(value: string): boolean {
  const head = value.slice(0, JUDGED_LENGTH);
  return REFERENCE.test(head) || TEMPLATE.test(head) || PLACEHOLDER.test(head);
}

/** Whether text looks drawn at random, not made of words as `utf8Decoder` and `getAccessToken` are. */
export function looksGenerated(value: string): boolean {
  const head = value.slice(0, JUDGED_LENGTH);
  if (head.length < 8 || /[\s()[\]{}]/.test(head)) return false;
  if (/\d{3}|\d[a-z_-]{1,3}\d|\d[a-zA-Z]+\d+[a-zA-Z]+\d/i.test(head))
    return /[a-z]/i.test(head) || head.length >= 16;
  const pieces = head.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g)?.length ?? 0;
  return head.length >= 16 && pieces * 3.2 > head.length;
}

/** A long unbroken run in both cases. Some generated values happen to read like words. */
export function isOpaque(value: string): boolean {
  return /^(?=.*[a-z])(?=.*[A-Z])[A-Za-z\d]{20,}$/.test(value) && !mentionsSecret(value);
}

/** Whether a literal value under a name of this kind is a secret, not a label, message or placeholder. */
export function isSecretValue(kind: NameKind, value: string): boolean {
  const head = value.slice(0, JUDGED_LENGTH);
  if (isPlaceholder(head) || isHarmless(kind, head)) return false;
  if (looksGenerated(head) || isOpaque(head)) return true;
  if (kind === "maybe")
    return head.length >= 8 && /^[\w+/=.~-]*\d[\w+/=.~-]*$/.test(head) && /[_-]\w*\d|\d$/.test(head);
  if (!WORDS.test(head))
    return head.length >= 3 && head.split(" ").length < 4 + (mentionsSecret(head) ? 0 : 8);
  // "Enter your password" and "OPENAI_API_KEY" speak of a secret, where "supersecret" is one.
  if (mentionsSecret(head) && !/^[a-z]+$/.test(head)) return false;
  if (/^(?:password|secret|token|apikey)$/.test(head) || /^\p{Lu}\S* .* |^[A-Z]+_[A-Z_]+$/u.test(head))
    return false;
  return kind === "password" ? head.length >= 3 : head.length >= 8 && !head.includes(" ");
}

/** Whether an object's string member is a secret, judged by its key and its value. */
export function isSecretField(key: string, value: string): boolean {
  const kind = mentionsSecret(key) ? kindOfName(key) : undefined;
  if (kind === "cookie") return value.includes("=") && !isPlaceholder(value);
  return (
    kind !== undefined && isSecretValue(kind, kind === "authorization" ? value.replace(/^\w+ /, "") : value)
  );
}
