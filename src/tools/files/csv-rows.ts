// Splits text into cells. A quote counts only if it opens a cell and another ends that cell. CSV libraries that
// accept any other quote run it on into the next rows, and so lose them without a word.

export interface Row {
  cells: string[];
  /** Whether each cell stood in quotes, if any did. */
  quoted?: boolean[];
  /** Its first line and its last, from 1. */
  line: number;
  lastLine: number;
  /** A cell starts with a quote that was kept as text: `unclosed` if the cell holds no other. */
  stray?: "unclosed" | "inside";
}

const LINE_END = /\r\n?|\n/g;

function closingQuote(text: string, opening: number): number {
  let at = text.indexOf('"', opening + 1);
  while (at >= 0 && text[at + 1] === '"') at = text.indexOf('"', at + 2);
  return at;
}

export function* rowsOf(text: string, delimiter: string, firstLine = 1): Generator<Row> {
  const endsCell = (at: number): boolean => {
    const next = text[at];
    return next === delimiter || next === "\n" || next === "\r" || next === undefined;
  };
  const pastSpaces = (from: number): number => {
    let at = from;
    while ((text[at] === " " || text[at] === "\t") && !endsCell(at)) at++;
    return at;
  };
  for (let at = 0, line = firstLine; at < text.length; ) {
    const row: Row = { cells: [], line, lastLine: line };
    do {
      const opening = pastSpaces(at);
      const closing = text[opening] === '"' ? closingQuote(text, opening) : -1;
      if (closing >= 0 && endsCell(pastSpaces(closing + 1))) {
        const cell = text.slice(opening + 1, closing).replaceAll('""', '"');
        row.quoted ??= [];
        row.quoted[row.cells.push(cell) - 1] = true;
        row.lastLine += cell.match(LINE_END)?.length ?? 0;
        at = pastSpaces(closing + 1);
      } else {
        const start = at;
        while (!endsCell(at)) at++;
        row.cells.push(text.slice(start, at));
        if (text[opening] === '"' && row.stray !== "unclosed")
          row.stray = closing >= 0 && closing < at ? "inside" : "unclosed";
      }
    } while (text[at++] === delimiter);
    if (text[at - 1] === "\r" && text[at] === "\n") at++;
    line = row.lastLine + 1;
    yield row;
  }
}
