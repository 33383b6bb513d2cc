import picomatch from "picomatch";
import { withDeadline } from "./deadline.js";

/** Undefined means that the text could not be judged, which fails a condition and its negation alike. */
export type Matcher = (text: string) => boolean | undefined;

const MAX_UNWATCHED_STEPS = 4_000_000;

/**
 * Backtracking tries at most 2^forks × length^repeats ways to match. Text short enough to keep that
 * small is matched directly, because setting a deadline costs far more than an ordinary match.
 */
function bounded(regex: RegExp, repeats: number, forks: number): Matcher {
  const directBelow = Math.floor((MAX_UNWATCHED_STEPS / 2 ** forks) ** (1 / Math.max(repeats, 1)));
  return (text) => (text.length < directBelow ? regex.test(text) : withDeadline(() => regex.test(text)));
}

const occurrences = (text: string, of: RegExp): number => text.match(of)?.length ?? 0;

/** Matches the whole text. A dot matches line ends too, so a second line cannot hide from `not`. */
export function patternMatcher(source: string): Matcher {
  // Compiled alone first: "a)|(b" must not break out of the anchors.
  const regex = new RegExp(`^(?:${new RegExp(source, "su").source})$`, "su");
  return boundedBy(source, regex, 0);
}

/** Finds the pattern anywhere in the text, as CEL's `matches` does. It may start with `(?i)`. */
export function searchMatcher(pattern: string): Matcher {
  const source = pattern.replace(/^\(\?i\)/, "");
  return boundedBy(source, new RegExp(source, source === pattern ? "" : "i"), 1);
}

function boundedBy(source: string, regex: RegExp, moreRepeats: number): Matcher {
  const skeleton = source.replace(/\\[1-9k]/g, ")*").replace(/\\.|\[(?:\\.|[^\\\]])*\]/gs, "x");
  const canExplode = /\)[*+{]|\(\?<[=!]/.test(skeleton);
  const repeats = canExplode ? Number.POSITIVE_INFINITY : occurrences(skeleton, /[*+]|\{\d+,/g);
  return bounded(regex, repeats + moreRepeats, occurrences(skeleton, /[|?]/g));
}

function respell(found: string): string {
  // picomatch shortens a run of backslashes, and never returns from one that ends the glob.
  if (found === "\\\\") return "\\x5c";
  // It would read these as regular-expression syntax, and miss a folder named "(old)".
  return found.length > 1 ? found : `\\${found}`;
}

function plainGlobMatcher(glob: string): Matcher {
  const literal = glob.replace(/\\.|[()|+]/gs, respell);
  const options = { dot: true, nonegate: true, windows: false, fastpaths: false, flags: "s", debug: true };
  return bounded(picomatch.makeRe(literal, options), occurrences(glob, /\*+/g), occurrences(glob, /,/g));
}

/** `*` stays within one `/`-separated part and `**` crosses them. Both match names that start with a dot. */
export function globMatcher(glob: string): Matcher {
  const matches = plainGlobMatcher(glob);
  const matchesAnyPart = glob.includes("/") ? undefined : plainGlobMatcher(`**/${glob}/**`);
  return (text) => {
    // Wildcards never match a "." or ".." part, so such text would slip past `not`.
    if (text !== "." && /(^|\/)\.\.?(\/|$)/.test(text)) return undefined;
    const result = matches(text);
    if (result !== false || !matchesAnyPart || !text.includes("/")) return result;
    // "*.env" does not allow "app/.env", but whoever writes it under `not` means that file too.
    return matchesAnyPart(text) === false && matches(text.replaceAll("/", "_")) === false ? false : undefined;
  };
}
