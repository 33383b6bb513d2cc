const withLineFeeds = (text: string): string => text.replaceAll("\r\n", "\n");

/** Where `text` is after `count` characters from `start`, counting CRLF as one. */
function advance(text: string, start: number, count: number): number {
  let index = start;
  for (let left = count; left > 0; left--) index += text[index] === "\r" && text[index + 1] === "\n" ? 2 : 1;
  return index;
}

/** Replaces the one occurrence of `before`, whatever its line ends. Every other character stays. */
export function replaceOnce(text: string, before: string, after: string): string {
  const plain = withLineFeeds(text);
  const wanted = withLineFeeds(before);
  const found = plain.indexOf(wanted);
  if (found < 0) throw new Error("old_string is not in the file. Copy it exactly, with its indentation.");
  if (plain.includes(wanted, found + 1)) {
    throw new Error("old_string is in the file more than once. Include more of the text around it.");
  }
  const start = advance(text, 0, found);
  const end = advance(text, start, wanted.length);
  const nextFeed = text.indexOf("\n", start);
  const nearestFeed = nextFeed < 0 ? text.lastIndexOf("\n") : nextFeed;
  const lineEnd = text[nearestFeed - 1] === "\r" ? "\r\n" : "\n";
  return text.slice(0, start) + withLineFeeds(after).replaceAll("\n", lineEnd) + text.slice(end);
}
