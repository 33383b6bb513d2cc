import type { Redactor } from "../../content/secrets/redactor.js";

const withLineFeeds = (text: string): string => text.replaceAll("\r\n", "\n");

/** Where `text` is after `count` characters from `start`, counting CRLF as one. */
function advance(text: string, start: number, count: number): number {
  let index = start;
  for (let left = count; left > 0; left--) index += text[index] === "\r" && text[index + 1] === "\n" ? 2 : 1;
  return index;
}

/** Passes over a match that holds only part of a secret, or each try would tell whether a guess was right. */
function occurrences(text: string, wanted: string, redactor: Redactor): number[] {
  const inside = new Uint8Array(text.length + 1);
  for (const { start, end } of redactor.find(text)) inside.fill(1, start + 1, end);
  const found: number[] = [];
  for (let at = text.indexOf(wanted); at >= 0 && found.length < 2; at = text.indexOf(wanted, at + 1)) {
    if (!inside[at] && !inside[at + wanted.length]) found.push(at);
  }
  return found;
}

/** Replaces the one occurrence of `before`, whatever its line ends. Every other character stays. */
export function replaceOnce(text: string, before: string, after: string, redactor: Redactor): string {
  const plain = withLineFeeds(text);
  const wanted = withLineFeeds(before);
  const [found, another] = occurrences(plain, wanted, redactor);
  if (found === undefined)
    throw new Error("old_string is not in the file. Copy it exactly, with its indentation.");
  if (another !== undefined) {
    throw new Error("old_string is in the file more than once. Include more of the text around it.");
  }
  const start = advance(text, 0, found);
  const end = advance(text, start, wanted.length);
  const nextFeed = text.indexOf("\n", start);
  const nearestFeed = nextFeed < 0 ? text.lastIndexOf("\n") : nextFeed;
  const lineEnd = text[nearestFeed - 1] === "\r" ? "\r\n" : "\n";
  return text.slice(0, start) + withLineFeeds(after).replaceAll("\n", lineEnd) + text.slice(end);
}
