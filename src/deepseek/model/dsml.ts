const MARKERS = ["<｜DSML", "</｜DSML", "<｜｜DSML", "</｜｜DSML"].flatMap((marker) => [
  marker,
  marker.replaceAll("｜", "|"),
]);
const LONGEST = Math.max(...MARKERS.map(({ length }) => length));

/** Lets streamed text through up to the first tag of DSML, the markup in which DeepSeek writes calls internally. */
export class DsmlFilter {
  found = false;
  #held = "";

  /** The part that is safe to show. An ending that may become a tag is held back. */
  push(piece: string): string {
    if (this.found) return "";
    const text = this.#held + piece;
    this.#held = "";
    for (let at = text.indexOf("<"); at >= 0; at = text.indexOf("<", at + 1)) {
      const ahead = text.slice(at, at + LONGEST);
      this.found = MARKERS.some((marker) => ahead.startsWith(marker));
      if (this.found) return text.slice(0, at);
      if (MARKERS.some((marker) => marker.startsWith(ahead))) {
        this.#held = ahead;
        return text.slice(0, at);
      }
    }
    return text;
  }

  /** What was still held back when the text ended. */
  end(): string {
    return this.#held;
  }
}
