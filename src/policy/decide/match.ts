import packages from "#packages";
import { SEPARATOR, splitRecipients } from "../recipients.js";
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
  const regex = packages.picomatch().makeRe(literal, options);
  return bounded(regex, occurrences(glob, /\*+/g), occurrences(glob, /,/g));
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

export function anyOf(matchers: readonly Matcher[]): Matcher {
  return (text) => {
    let outcome: false | undefined = false;
    for (const matches of matchers) {
      const result = matches(text);
      if (result) return true;
      if (result === undefined) outcome = undefined;
    }
    return outcome;
  };
}

const BARE_RECIPIENT = /^[\w.+-]+(?:@[\w.-]+)?$/;
const URL_START = /^[a-z][a-z\d+.-]*:\/\//i;
/** What ends a host's name early, wraps an address, or routes mail on to another. */
const DETOURS = /[<>"\\?#:%!]/g;

/** Whether every reader takes it for one recipient. `written` is the globs' own text. */
function isOneRecipient(part: string, written: string): boolean {
  if (URL_START.test(part)) return !/[@?#\\]/.test(part.split("/", 3)[2] ?? "");
  const name = part.normalize("NFKC").replace(/^[#@]/, "");
  const signs = name.split("@").length - 1;
  if (signs > 1 || (signs === 1 && /[()]/.test(name))) return false;
  // A colon is ordinary in an id or before a port.
  const detours = (/[@.]/.test(name) ? name.replace(/:\d+$/, "") : name.replaceAll(":", "")).match(DETOURS);
  return (detours ?? []).every((character) => written.includes(character));
}

function partsOf(text: string, written: string): string[] {
  if (URL_START.test(text)) return text.split(/[\s,;|](?=[a-z]{1,16}:\/\/)|\s/i).filter(Boolean);
  if (!/\s/.test(written)) return splitRecipients(text);
  // The glob has spaces, and maybe commas, of its own, as in "Acme, Inc*".
  const pieces = text.split(SEPARATOR);
  return pieces.length <= written.split(SEPARATOR).length ? [text] : pieces.map((piece) => piece.trim());
}

/** Every name that some reader could find in the text. */
function readingsOf(text: string): string[] {
  const plain = text
    .normalize("NFKC")
    .replace(/\p{Cf}/gu, "")
    .toLowerCase();
  const readings = plain.split(SEPARATOR).flatMap((piece) => {
    const joined = piece.replace(/\([^()]*\)|[\s"]/g, "");
    const words = [piece, joined].flatMap((form) => form.split(/[\s<>"'()[\]:?#\\]+/));
    return [piece.trim(), piece.replace(/[\s().-]/g, ""), ...piece.split(/\s+/), ...words];
  });
  return [...new Set(readings.map((reading) => reading.replace(/\.$/, "")))].filter(Boolean);
}

/**
 * Globs for text that a tool may split into several recipients. It is true when all of them match, and false
 * when none could, so neither a list nor a display name gets a stranger past a glob or past its `not`.
 */
export function recipientMatcher(globs: readonly string[]): Matcher {
  const matches = anyOf(globs.map(globMatcher));
  const resembles = anyOf(globs.map((glob) => globMatcher(glob.toLowerCase())));
  const written = globs.map((glob) => glob.replace(/\{[^{}]*\}|\[[^[\]]*\]|\?/g, "")).join("");
  const literals = new Set(globs.filter((glob) => !/[*?[{\\]/.test(glob)));

  function judge(text: string): boolean | undefined {
    const whole = matches(text);
    if (whole === undefined) return undefined;
    if (!whole) return readingsOf(text).every((reading) => resembles(reading) === false) ? false : undefined;
    const parts = partsOf(text, written);
    return parts.every((part) => isOneRecipient(part, written) && matches(part)) || undefined;
  }

  return (text) => {
    if (literals.has(text) || (BARE_RECIPIENT.test(text) && matches(text))) return true;
    // One deadline for the lot, or a long list would multiply the time allowed for each match.
    return BARE_RECIPIENT.test(text) ? judge(text) : withDeadline(() => judge(text));
  };
}
