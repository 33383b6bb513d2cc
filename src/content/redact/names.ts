/**
 * How a name's value is judged. A `password` may be any word; a `secret` is rarely one; a `maybe`,
 * such as "token", often holds other things, so its value must look generated.
 */
export type NameKind = "password" | "secret" | "maybe" | "authorization" | "cookie";

export const MAX_NAME_LENGTH = 96;
const MAX_PAIRED_NAME_LENGTH = 256;

/** The last word of each secret name. */
export const NAME_WORDS: readonly string[] =
  "password passwd passphrase pass pwd secret token key credentials credential authorization auth cookie".split(
    " ",
  );
export const NAME_ENDING = `(?:${NAME_WORDS.join("|")})`;
/** What may follow that word, as in `SECRET_KEY_BASE`. */
export const NAME_SUFFIX =
  "(?:[_.-]?(?:value|string|binary|base(?:64)?|b64|data|prod(?:uction)?|staging|dev|test|live|old|new|v?\\d{1,2}))?";

const SUFFIXED = new RegExp(`(${NAME_ENDING})${NAME_SUFFIX}$`);
const DESCRIBES_A_SECRET = /^(?:is|has|use|show|hide|no|require|requires|allow|with|include|on)_/;
const OPAQUE_BUT_PUBLIC =
  /(?:^|_)(?:page|next|prev|previous|continuation|pagination|cursor|sync|resume|idempotency|cancel|cancellation|client_request|[bes]os|pad|unk|public|publishable|site|cache|partition|sort|primary|foreign|storage|gpg)_?(?:token|key)$/;
const KINDS: readonly (readonly [RegExp, NameKind])[] = [
  [/(?:^|_)authorization$/, "authorization"],
  [/^(?:set_|http_)?cookie$/, "cookie"],
  [
    /pass(?:word|wd|phrase)$|(?:db|database|mysql|redis|smtp|mail|ftp|admin|user|root)_?(?:pass|pwd)$/,
    "password",
  ],
  [
    /secret$|(?:api|access|secret|private|signing|encryption|master|account|license|subscription)_?key$/,
    "secret",
  ],
  [/(?:access|refresh|auth|api|bearer|session|private|security|bot)_?token$/, "secret"],
  [/token$|(?:^|_)(?:pass|pwd|auth|credentials?)$|(?:app|client|service|auth|shared|ssh|hmac)_key$/, "maybe"],
];

/** Most names that are met are one of the words alone, so those are judged once. */
const COMMONEST = new Map(
  NAME_WORDS.flatMap((word) => [word, word.replace(/^./, (first) => first.toUpperCase())]).map((word) => [
    word,
    judgeName(word),
  ]),
);

export function kindOfName(name: string): NameKind | undefined {
  return COMMONEST.has(name) ? COMMONEST.get(name) : judgeName(name);
}

function judgeName(name: string): NameKind | undefined {
  const words = name
    .slice(-MAX_NAME_LENGTH)
    .replace(/([a-z\d])([A-Z])/g, "$1_$2")
    .toLowerCase()
    .replace(/[^a-z\d]+/g, "_")
    .replace(SUFFIXED, "$1");
  if (name === "PWD" || DESCRIBES_A_SECRET.test(words) || OPAQUE_BUT_PUBLIC.test(words)) return undefined;
  const kind = KINDS.find(([pattern]) => pattern.test(words))?.[1];
  return kind ?? (/[A-Z\d]_KEY$/.test(name) ? "maybe" : undefined);
}

/** A plural such as `api_keys` holds secrets, but `secrets` and `tokens` often hold names and counts. */
export function kindOfPlural(name: string, isList: boolean): NameKind | undefined {
  const kind = kindOfName(name.slice(0, -1));
  if (kind === "password" || kind === "secret") return isList && !/^secrets$/i.test(name) ? kind : "maybe";
  return isList && kind === "maybe" ? kind : undefined;
}

const MENTIONS_A_SECRET = new RegExp(NAME_ENDING, "i");

export function mentionsSecret(text: string): boolean {
  return MENTIONS_A_SECRET.test(text);
}

/** The names that the member `key` goes by, if it is the value in a pair such as `{ name, value }`. */
export function pairedNames(holder: object | undefined, key: string): string[] {
  if (key !== "value" && key !== "Value") return [];
  const { name, Name, key: label, Key } = Object(holder);
  return [name, Name, label, Key].filter(
    (each) => typeof each === "string" && each.length <= MAX_PAIRED_NAME_LENGTH,
  );
}
