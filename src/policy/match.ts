import { type Context, createContext, Script } from "node:vm";
import picomatch from "picomatch";

/** Undefined means that the text could not be judged, which fails a condition and its negation alike. */
export type Matcher = (text: string) => boolean | undefined;

const MAX_UNWATCHED_STEPS = 4_000_000;
const MATCH_TIMEOUT_MS = 100;

let watched: { script: Script; context: Context } | undefined;

/** A script's timeout is the only way to interrupt a regular expression on this thread. */
function testWithDeadline(regex: RegExp, text: string): boolean | undefined {
  watched ??= { script: new Script("test()"), context: createContext() };
  watched.context.test = (): boolean => regex.test(text);
  try {
    return watched.script.runInContext(watched.context, { timeout: MATCH_TIMEOUT_MS });
  } catch {
    return undefined;
  } finally {
    watched.context.test = undefined;
  }
}

/**
 * Backtracking tries at most 2^forks × length^repeats ways to match. Text short enough to keep that
 * small is matched directly, because setting a deadline costs far more than an ordinary match.
 */
function bounded(regex: RegExp, repeats: number, forks: number): Matcher {
  const directBelow = Math.floor((MAX_UNWATCHED_STEPS / 2 ** forks) ** (1 / Math.max(repeats, 1)));
  return (text) => (text.length < directBelow ? regex.test(text) : testWithDeadline(regex, text));
}

const occurrences = (text: string, of: RegExp): number => text.match(of)?.length ?? 0;

/** Matches the whole text. A dot matches line ends too, so a second line cannot hide from `not`. */
export function patternMatcher(source: string): Matcher {
  // Compiled alone first: "a)|(b" must not break out of the anchors.
  const regex = new RegExp(`^(?:${new RegExp(source, "su").source})$`, "su");
  const skeleton = source.replace(/\\[1-9k]/g, ")*").replace(/\\.|\[(?:\\.|[^\\\]])*\]/gs, "x");
  const canExplode = /\)[*+{]|\(\?<[=!]/.test(skeleton);
  const repeats = canExplode ? Number.POSITIVE_INFINITY : occurrences(skeleton, /[*+]|\{\d+,/g);
  return bounded(regex, repeats, occurrences(skeleton, /[|?]/g));
}

/** `*` stays within one `/`-separated part and `**` crosses them. Both match names that start with a dot. */
export function globMatcher(glob: string): Matcher {
  // picomatch would read these as regular-expression syntax, and miss a folder named "(old)".
  const literal = glob.replace(/\\.|[()|+]/gs, (found) => (found.length > 1 ? found : `\\${found}`));
  const options = { dot: true, nonegate: true, windows: false, fastpaths: false, flags: "s", debug: true };
  const matches = bounded(
    picomatch.makeRe(literal, options),
    occurrences(glob, /\*+/g),
    occurrences(glob, /,/g),
  );
  // Wildcards never match a "." or ".." part, so such text would slip past `not`.
  return (text) => (text !== "." && /(^|\/)\.\.?(\/|$)/.test(text) ? undefined : matches(text));
}
