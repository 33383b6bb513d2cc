// Tells whether a URL in an argument is one that a result held, such as a presigned link.
import { sha256 } from "#crypto";

interface Span {
  start: number;
  end: number;
}

/** Also as JSON spells it. It ends before the second half of a Markdown link. */
const LINK = /[a-z][a-z\d+]{0,15}:(?:\\?\/){2}(?:(?!\]\()[^\s"'<>`\\]|\\\/|\\u0026){1,16384}/gi;
/** What may be the sentence or the table around a link, and not the link. */
const AFTER_LINK = /[),|\]].*|[.;:!?*]{1,3}$/;

/** The same for every spelling of one URL. Undefined for other text. */
export function linkHash(url: string): string | undefined {
  const plain = url.replaceAll("\\/", "/").replace(/\\u0026|&amp;/g, "&");
  return URL.canParse(plain) ? sha256(new URL(plain).href) : undefined;
}

/** For each of the sorted `spans` that is inside a URL, the hashes of that URL with and without a doubtful end. */
export function linksAround(text: string, spans: readonly Span[]): Map<Span, string[]> {
  const found = new Map<Span, string[]>();
  if (!text.includes("://") && !text.includes(":\\/")) return found;
  let next = 0;
  for (const { 0: link, index } of text.matchAll(LINK)) {
    while ((spans[next]?.start ?? Infinity) < index) next++;
    const first = next;
    while ((spans[next]?.end ?? Infinity) <= index + link.length) next++;
    const inside = spans.slice(first, next);
    const last = inside.at(-1);
    if (last) {
      const sure = link.slice(0, last.end - index);
      const trimmed = sure + link.slice(sure.length).replace(AFTER_LINK, "");
      const hashes = [...new Set([link, trimmed])].flatMap((each) => linkHash(each) ?? []);
      for (const span of inside) found.set(span, hashes);
    }
    if (next === spans.length) break;
  }
  return found;
}
