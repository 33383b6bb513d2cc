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

const SUFFIX = new RegExp(`(?<=${NAME_ENDING})${NAME_SUFFIX}$`);
const DESCRIBES_A_SECRET = /^(?:is|has|use|show|hide|no|require|requires|allow|with|include|on)_/;
/** A label, a message or a route, as in `forgotPassword`. */
const NAMES_AN_ACTION =
  /^(?:forgot|forgotten|reset|change|edit|update|enter|copy|generate|recover|invalid|incorrect|wrong|missing|weak)_/;

// The word before "token" says what it is for. An unknown word may be a vendor's name, so it hides the value.
const anyOf = (...lists: string[]): string => `(?:${lists.join(" ").replaceAll(" ", "|")})`;
const PLACE_IN_A_LIST =
  "page paging pagination cursor next prev previous continuation continue resume resumption skip delta sync scroll " +
  "seek offset marker bookmark checkpoint position start starting end after before since until forward backward more";
const ONE_REQUEST =
  "idempotency idempotence dedup dedupe deduplication correlation client_request cancel cancellation";
const NO_CREDENTIAL =
  "[bes]os pad unk public publishable site cache partition sort primary foreign storage gpg";
const ONE_VERSION = "change version revision concurrency consistency lock lease fencing creation snapshot";
const THING_IN_A_DEAL =
  "cart basket checkout order booking reservation hold quote offer price rate fare flight departure return " +
  "itinerary trip seat room property hotel product item listing shipment shipping tracking delivery invoice receipt " +
  "transaction confirmation confirm preview draft search query result results filter job operation batch " +
  "base from to in out input output buy sell source destination reward collateral";
/** A digit may end an escape before the name, as in `%24skiptoken`. */
const WORD_START = String.raw`(?:^|[_\d])`;
const OPAQUE_BUT_PUBLIC = new RegExp(
  `${WORD_START}${anyOf(PLACE_IN_A_LIST, ONE_REQUEST, NO_CREDENTIAL)}_?(?:token|key)$`,
);
const NAMES_A_THING = new RegExp(
  `${WORD_START}${anyOf(ONE_VERSION, THING_IN_A_DEAL)}_?token$|^(?:next|prev)_\\w+_token$`,
);
const GRANTS_ACCESS = /pass|secret|auth|access|refresh|api|login|sign_?in|session|admin|account|user|mail/;
/** What AWS calls an idempotency token. Vault's `client_token` is a credential. */
const CLIENT_TOKEN = /^[cC]lientToken$/;
const SECRET_KEYS = "api access secret private signing encryption master account license subscription";
const MAYBE_KEYS = "app client service auth shared ssh hmac";
const KINDS: readonly (readonly [RegExp, NameKind])[] = [
  [/(?:^|_)authorization$/, "authorization"],
  [/^(?:set_|http_)?cookie$/, "cookie"],
  [
    /pass(?:word|wd|phrase)$|(?:db|database|mysql|redis|smtp|mail|ftp|admin|user|root)_?(?:pass|pwd)$/,
    "password",
  ],
  [new RegExp(`secret$|${anyOf(SECRET_KEYS)}_?key$`), "secret"],
  [/(?:access|refresh|auth|api|bearer|session|private|security|bot)_?token$/, "secret"],
  [new RegExp(`token$|(?:^|_)(?:pass|pwd|auth|credentials?)$|${anyOf(MAYBE_KEYS)}_key$`), "maybe"],
];

const ENDS_IN_KEY = /[a-z](?:_k|K)ey$/;
const KNOWN_KEY = new RegExp(`${anyOf(SECRET_KEYS, MAYBE_KEYS)}_?key$`, "i");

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

/** The patterns look behind, because a replacement with `$1` is slower. */
function wordsOf(name: string): string {
  return name
    .slice(-MAX_NAME_LENGTH)
    .replace(/(?<=[a-z\d])(?=[A-Z])/g, "_")
    .toLowerCase()
    .replace(/[^a-z\d]+/g, "_")
    .replace(SUFFIX, "");
}

/** Whether the name is that of a cursor or an id. An environment variable such as `BOOKING_TOKEN` is a setting. */
export function namesAnId(name: string, words: string = wordsOf(name)): boolean {
  if (OPAQUE_BUT_PUBLIC.test(words) || CLIENT_TOKEN.test(name)) return true;
  return NAMES_A_THING.test(words) && /[a-z]/.test(name) && !GRANTS_ACCESS.test(words);
}

function judgeName(name: string): NameKind | undefined {
  // Code and data are full of names such as `rowKey`, and splitting one into words is slow.
  if (ENDS_IN_KEY.test(name) && !KNOWN_KEY.test(name)) return undefined;
  const words = wordsOf(name);
  const kind =
    KINDS.find(([pattern]) => pattern.test(words))?.[1] ?? (/[A-Z\d]_KEY$/.test(name) ? "maybe" : undefined);
  if (!kind || name === "PWD" || DESCRIBES_A_SECRET.test(words) || namesAnId(name, words)) return undefined;
  return kind === "password" && NAMES_AN_ACTION.test(words) && /[a-z]/.test(name) ? "maybe" : kind;
}

/** A plural such as `api_keys` holds secrets, but `secrets` and `tokens` often hold names and counts. `kind` is the singular's. */
export function kindOfPlural(name: string, kind: NameKind, isList: boolean): NameKind | undefined {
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
