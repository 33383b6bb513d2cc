// Whether a destination stands whole in a text, rather than as a piece of a longer one.

const WORD = String.raw`\p{L}\p{N}\p{M}\p{Cf}`;
/** These scripts put no space around a Latin word. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/gu;
/** Punctuation ends a value only when no more of a word follows it: "a.example." but not "a.example.org". */
const GOES_ON = new RegExp(`^(?:[${WORD}@/]|[-_+=%&#~.:?!'*$]+[${WORD}@/])`, "u");
const BEGAN_EARLIER = new RegExp(`(?:[${WORD}@/#+-]|[${WORD}@/][_=%&~.?!'*$]+)$`, "u");
const CONTEXT = 16;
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

function occursWhole(value: string, text: string): boolean {
  const latin = value.search(UNSPACED) === -1;
  const around = (from: number, to: number): string => {
    const piece = text.slice(Math.max(0, from), to);
    return latin ? piece.replace(UNSPACED, " ") : piece;
  };
  let at = text.indexOf(value);
  for (let misses = 0; at !== -1 && misses < MAX_NEAR_MISSES; misses++) {
    const end = at + value.length;
    if (isWhole(around(at - CONTEXT, at), value, around(end, end + CONTEXT))) return true;
    at = text.indexOf(value, end);
  }
  return false;
}

/** Makes a test for texts. Letter case does not count in a mail address, nor the scheme and last slash of a site. */
export function standsIn(value: string): (text: string) => boolean {
  if (EMAIL.test(value)) return (text) => occursWhole(lowerAscii(value), lowerAscii(text));
  const host = SITE.exec(value)?.[1];
  const bare = value.replace(/\/$/, "");
  const spellings = host ? [bare, `${bare}/`, ...(FILE_NAME.test(host) ? [] : [host])] : [value];
  return (text) => spellings.some((spelling) => occursWhole(spelling, text));
}
