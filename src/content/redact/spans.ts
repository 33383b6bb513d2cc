export interface Span {
  readonly start: number;
  readonly end: number;
}

export type SecretFamily =
  "provider-key" | "jwt" | "private-key" | "connection-string" | "authorization" | "cookie" | "field";

export interface SecretSpan extends Span {
  readonly family: SecretFamily;
}

export const HANDLE_OPENINGS: readonly string[] = ["<SECRET:", "<CREDENTIAL:", "<PII:"];
const HANDLE = new RegExp(String.raw`(?:${HANDLE_OPENINGS.join("|")})[\w.-]{1,96}:[0-9a-fA-F]{32}>`, "y");

/** Where a sticky pattern's match at `start` ends, or -1. */
export function endOfMatch(pattern: RegExp, text: string, start: number): number {
  pattern.lastIndex = start;
  return pattern.test(text) ? pattern.lastIndex : -1;
}

/** Visits each match of a global pattern. The visitor may return a later place to go on from. */
export function eachMatch(
  pattern: RegExp,
  text: string,
  visit: (match: RegExpExecArray, end: number) => number | undefined,
): void {
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    const end = pattern.lastIndex;
    pattern.lastIndex = visit(match, end) ?? end;
  }
}

/** Skipping from bracket to bracket is several times as quick as searching with the pattern. */
function bracketsIn(text: string): number[] {
  const places: number[] = [];
  for (let at = text.indexOf("<"); at >= 0; at = text.indexOf("<", at + 1)) places.push(at);
  return places;
}

function findHandles(text: string, cues: readonly number[]): Span[] {
  const handles: Span[] = [];
  for (const start of cues) {
    const end = endOfMatch(HANDLE, text, start);
    if (end >= 0) handles.push({ start, end });
  }
  return handles;
}

/** A handle reads like a secret-named field, so finders see a placeholder of its length. */
function blank(text: string, handles: readonly Span[]): string {
  let blanked = "";
  let copied = 0;
  for (const { start, end } of handles) {
    blanked += `${text.slice(copied, start)}<${"_".repeat(end - start - 2)}>`;
    copied = end;
  }
  return blanked + text.slice(copied);
}

/**
 * What `find` finds, sorted, without overlaps and without any part of a handle.
 * Of two spans that start together the longer wins, then the one found first.
 * `cues` holds, in order, each place where a handle may start.
 */
export function spansOutsideHandles<Found extends Span>(
  text: string,
  find: (text: string) => Found[],
  cues: readonly number[] = bracketsIn(text),
): Found[] {
  const handles = findHandles(text, cues);
  const blanked = blank(text, handles);
  const outside: Found[] = [];
  let covered = 0;
  let next = 0;
  for (const span of find(blanked).sort((a, b) => a.start - b.start || b.end - a.end)) {
    let start = Math.max(span.start, covered);
    while (start < span.end) {
      while ((handles[next]?.end ?? Infinity) <= start) next++;
      const handle = handles[next];
      const end = Math.min(span.end, handle?.start ?? Infinity);
      if (start < end)
        outside.push(start === span.start && end === span.end ? span : { ...span, start, end });
      start = handle?.end ?? Infinity;
    }
    covered = Math.max(covered, span.end);
  }
  return outside;
}
