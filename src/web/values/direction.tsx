// Text is laid out from the left, in its stored order. Right-to-left writing is the exception that this file makes.
import type { ComponentChild, VNode } from "preact";
import { RIGHT_TO_LEFT } from "../../visible.js";

const WORD = String.raw`(?:${RIGHT_TO_LEFT.source}[\p{M}\u200c\u200d]*)+`;
const NUMBER = String.raw`[-+\p{Sc}]?\p{Nd}+(?:[-.,:/٫٬]\p{Nd}+)*[%٪\p{Sc}]?(?=[.,!?،؟]?(?:[ "]|$))`;
/** Words, with the numbers that follow them. A sign such as / or > ends it, and so stays in its place. */
const PHRASE = new RegExp(`(${WORD}(?:[,.:!?،؛؟]? (?:${WORD}|${NUMBER}))*)`, "u");
const WORDS = new RegExp(`(${WORD})`, "u");
/** With its punctuation, or as a prefix, as in ב-500. */
const WRITTEN_WORD = new RegExp(
  String.raw`^[("«]?${WORD}(?:[-־"'׳״]${WORD})*(?:[-־][\da-zA-Z.,%]+)?[)"'»,.:!?،؛؟]*$`,
  "u",
);
const COMMAND_SIGN = /[|&<>=;`\\]/;
/** What reads from the left between two right-to-left words: numbers, Latin words and their signs. */
const ISLAND = /((?:(?<= )[-+−\p{Sc}/.~@#]{1,8})?[\p{L}\p{N}](?:.*[\p{L}\p{N}\p{M}\p{Sc}%٪/])?)/u;

/** `split` puts what its pattern captured at the odd places. */
function alternate(
  parts: string[],
  between: (text: string) => ComponentChild,
  captured: (text: string) => ComponentChild,
): ComponentChild[] {
  return parts.map((part, index) => part && (index % 2 ? captured : between)(part));
}

/** A line of right-to-left prose, which may hold a few Latin words. */
function isSentence(line: string): boolean {
  const words = line.split(" ").filter((word) => /\p{L}/u.test(word));
  const own = words.filter((word) => RIGHT_TO_LEFT.test(word));
  return (
    own[0] === words[0] &&
    own.length * 2 >= words.length &&
    own.every((word) => WRITTEN_WORD.test(word)) &&
    !COMMAND_SIGN.test(line)
  );
}

function fromTheRight(text: string): VNode {
  const island = (part: string): VNode => <bdo dir="ltr">{part}</bdo>;
  const gap = (part: string): ComponentChild => alternate(part.split(ISLAND), String, island);
  return <bdi dir="rtl">{alternate(text.split(WORDS), gap, String)}</bdi>;
}

/** Text with no hidden character. `drawPlain` draws the parts that read from the left. */
export function inReadingOrder(
  text: string,
  isWholeLine: boolean,
  drawPlain: (text: string) => ComponentChild,
): ComponentChild {
  if (!RIGHT_TO_LEFT.test(text)) return drawPlain(text);
  if (isWholeLine && isSentence(text)) return fromTheRight(text);
  return alternate(text.split(PHRASE), drawPlain, fromTheRight);
}
