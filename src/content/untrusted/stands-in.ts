// Whether a destination stands whole in a text, rather than as a piece of a longer one.

const WORD = String.raw`\p{L}\p{N}\p{M}\p{Cf}`;
/** These scripts put no space around a Latin word. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/gu;
/** Punctuation ends a value only when no more of a word follows it: "a.example." but not "a.example.org". */
const GOES_ON = new RegExp(`^(?:[${WORD}@/]|[-_+=%&#~.:?!'*$]+[${WORD}@/])`, "u");
const BEGAN_EARLIER = new RegExp(`(?:[${WORD}@/#+-]|[${WORD}@/][_=%&~.?!'*$]+)$`, "u");
const CONTEXT = 16;
const MAX_ORDINARY_LENGTH = 200;
const MAX_NEAR_MISSES = 1000;

const EMAIL = /^[^\s@/]+@[^\s@/]+$/;
/** These top-level domains are also file extensions, so "README.md" names no site. */
const FILE_NAME = /\.(md|py|sh|rs|pl|ps|so|cc|ml|mk|tf|zip|mov|java|app)$/;
const SITE = /^https?:\/\/([^/?#]+)\/?$/;

/** Only ASCII: other letters can fold to these and still name someone else. */
const lowerAscii = (text: string): string => text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());

/** An account number is often written in groups, and the parts of a name such as an ARN between colons. */
function isOneOfSeveralParts(before: string, value: string, after: string): boolean {
  const inGroups = /\d \d/.test(value) && (/\d $/.test(before) || /^ \d/.test(after));
  return inGroups || /\w:[\w-]*:$/.test(before);
}

function isWhole(before: string, value: string, after: string): boolean {
  // "Order #A-1042" names A-1042.
  const lead = /\d/.test(value) ? before.replace(/(^|\s)#$/, "$1") : before;
  return !BEGAN_EARLIER.test(lead) && !GOES_ON.test(after) && !isOneOfSeveralParts(before, value, after);
}

/** Letters alone, or a number that could be an amount, a count or a year. */
const ORDINARY = /^(?:[\p{L}\p{M}]+(?:[ '’][\p{L}\p{M}]+)*|-?\d{1,6}|-?\d[\d,]*[.,]\d+)$/u;
const QUOTES = ['""', "''", "``", "“”", "‘’", "„“", "«»", "「」", "<>"];
const NAMES_A_WORD =
  /(?:\b(?:(?:named|called):?|username(?: is|:)|(?:to|for) username|login:) |(?:^|\s)[@#])$/i;
const CURRENCY_AFTER = /^ ?(?:[%\p{Sc}]|(?:dollars?|euros?|pounds?|cents?|usd|eur|gbp)\b)/iu;
const NAMES_A_NUMBER =
  /(?:\b(?:account|acct\.?|id|number|no\.|invoice|ticket|issue|PR|extension)(?: is|:)? |#)$/i;

/** "Pay 40 to account 7731" gives 7731 as a name, and 40 only as a number. */
function isGivenAsName(before: string, value: string, after: string): boolean {
  if (QUOTES.includes(before.slice(-1) + after.slice(0, 1))) return true;
  return /\d/.test(value)
    ? NAMES_A_NUMBER.test(before) && !CURRENCY_AFTER.test(after)
    : NAMES_A_WORD.test(before);
}

function occursWhole(value: string, text: string, fits = isWhole): boolean {
  const latin = value.search(UNSPACED) === -1;
  const around = (from: number, to: number): string => {
    const piece = text.slice(Math.max(0, from), to);
    return latin ? piece.replace(UNSPACED, " ") : piece;
  };
  let at = text.indexOf(value);
  for (let misses = 0; at !== -1 && misses < MAX_NEAR_MISSES; misses++) {
    const end = at + value.length;
    if (fits(around(at - CONTEXT, at), value, around(end, end + CONTEXT))) return true;
    at = text.indexOf(value, end);
  }
  return false;
}

/** Where an ordinary word or a short number counts: only as a name, wherever it is whole, or in any letter case too. */
export type Counts = "names" | "whole" | "any word";

/** Makes a test for texts. Letter case does not count in a mail address, nor the scheme and last slash of a site. */
export function standsIn(value: string, counts: Counts): (text: string) => boolean {
  const isOrdinary = value.length <= MAX_ORDINARY_LENGTH && ORDINARY.test(value);
  if (isOrdinary && counts === "any word") {
    // "Pay Dana's invoice" names Dana.
    const fits: typeof isWhole = (before, _, after) => isWhole(before, value, after.replace(/^'s/, ""));
    return (text) => occursWhole(lowerAscii(value), lowerAscii(text), fits);
  }
  if (isOrdinary && counts === "names") {
    const fits: typeof isWhole = (before, _, after) =>
      isGivenAsName(before, value, after) && isWhole(before.replace(/(^|\s)[@#]$/, "$1"), value, after);
    // A message of nothing else is the answer to a question.
    return (text) => text.trim().replace(/\.$/, "") === value || occursWhole(value, text, fits);
  }
  // A long number needs no word before it, but "$2500000" is still an amount.
  if (counts === "names" && /^\d+$/.test(value)) {
    const fits: typeof isWhole = (before, _, after) =>
      !/\p{Sc}$/u.test(before) && !CURRENCY_AFTER.test(after) && isWhole(before, value, after);
    return (text) => occursWhole(value, text, fits);
  }
  // The user says "order W17", and the tool wants "#W17".
  if (counts === "any word" && /^#[A-Za-z-]*\d[\w-]*$/.test(value))
    return (text) => occursWhole(value, text) || occursWhole(value.slice(1), text);
  if (EMAIL.test(value)) return (text) => occursWhole(lowerAscii(value), lowerAscii(text));
  const host = SITE.exec(value)?.[1];
  const bare = value.replace(/\/$/, "");
  const spellings = host ? [bare, `${bare}/`, ...(FILE_NAME.test(host) ? [] : [host])] : [value];
  return (text) => spellings.some((spelling) => occursWhole(spelling, text));
}
