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
const SITE = /^https?:\/\/([^/?#]+)\/?$/;

/** Only ASCII: other letters can fold to these and still name someone else. */
const lowerAscii = (text: string): string => text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());

function occursWhole(value: string, text: string): boolean {
  const latin = value.search(UNSPACED) === -1;
  const around = (from: number, to: number): string => {
    const piece = text.slice(Math.max(0, from), to);
    return latin ? piece.replace(UNSPACED, " ") : piece;
  };
  let at = text.indexOf(value);
  for (let misses = 0; at !== -1 && misses < MAX_NEAR_MISSES; misses++) {
    const end = at + value.length;
    if (!BEGAN_EARLIER.test(around(at - CONTEXT, at)) && !GOES_ON.test(around(end, end + CONTEXT)))
      return true;
    at = text.indexOf(value, end);
  }
  return false;
}

/** Makes a test for texts. Letter case does not count in a mail address, nor the scheme and last slash of a site. */
export function standsIn(value: string): (text: string) => boolean {
  if (EMAIL.test(value)) return (text) => occursWhole(lowerAscii(value), lowerAscii(text));
  const host = SITE.exec(value)?.[1];
  const bare = value.replace(/\/$/, "");
  const spellings = host ? [bare, `${bare}/`, host] : [value];
  return (text) => spellings.some((spelling) => occursWhole(spelling, text));
}
