// Finds the table in a CSV file. Where the first lines can be read in two ways, it asks instead of guessing.
import { setImmediate } from "node:timers/promises";
import { type Row, rowsOf } from "./csv-rows.js";

const DELIMITERS = [",", ";", "\t", "|"];
const SAMPLE_ROWS = 100;
const SAMPLE_CHARACTERS = 1_000_000;
const ROWS_BETWEEN_PAUSES = 5000;
/** Short rows are filled up, so a page costs rows times columns. Excel has as many. */
const MAX_COLUMNS = 16_384;

/** The number of cells up to the last one that holds something. */
function widthOf({ cells }: Row): number {
  let width = cells.length;
  while (width > 0 && !cells[width - 1]?.trim()) width--;
  return width;
}

/** The first rows that hold something. */
function sampleOf(text: string, delimiter: string, firstLine?: number): Row[] {
  const sample: Row[] = [];
  for (const row of rowsOf(text.slice(0, SAMPLE_CHARACTERS), delimiter, firstLine)) {
    if (widthOf(row) > 0 && sample.push(row) === SAMPLE_ROWS) break;
  }
  return sample;
}

/** How well `delimiter` splits the first lines: by the longest run that it splits, then by the rows of one width. */
function fit(text: string, delimiter: string): number {
  const widths = new Map<number, number>();
  let [run, longest, seen] = [0, 0, 0];
  for (const { cells, line, lastLine, stray } of sampleOf(text, delimiter)) {
    const lines = Math.min(lastLine - line + 1, SAMPLE_ROWS - seen);
    seen += lines;
    run = cells.length > 1 ? run + lines : 0;
    longest = Math.max(longest, run);
    if (cells.length > 1 && !stray) widths.set(cells.length, (widths.get(cells.length) ?? 0) + lines);
  }
  return longest * (SAMPLE_ROWS + 1) + Math.max(0, ...widths.values());
}

function detectDelimiter(text: string): string {
  const fits = DELIMITERS.map((delimiter) => fit(text, delimiter));
  const best = Math.max(...fits);
  const [first = ",", rival] = DELIMITERS.filter((_, index) => fits[index] === best);
  if (best === 0 || !rival) return first;
  throw new Error(`Both ${JSON.stringify(first)} and ${JSON.stringify(rival)} fit. Give the delimiter.`);
}

const isFigure = (cell = ""): boolean => /\d/.test(cell) && !/\p{L}/u.test(cell);
const isWord = (cell = ""): boolean => /\p{L}/u.test(cell);
const filled = ({ cells }: Row): number => cells.filter((cell) => cell.trim()).length;

/** A later row that looks like the header, if the first looks like a title or a line such as `Account:;DE12`. */
function laterHeader(sample: Row[]): Row | undefined {
  const [first, ...rest] = sample;
  if (!first) return undefined;
  const named = widthOf(first);
  const hasLabel = ({ cells: [label = "", value = ""] }: Row): boolean =>
    label.trim().endsWith(":") && !value.trim().endsWith(":");
  // The first cell of a header is often empty, above the rows' names.
  const hasGap = first.cells.slice(1, named).some((cell) => !cell.trim());
  const widest = Math.max(0, ...rest.map(widthOf));
  const likely = rest.filter((row, index) => {
    const [above, below] = [sample.slice(0, index + 1), rest.slice(index + 1)];
    const isAllWords = !row.cells.some(isFigure) && filled(row) === widthOf(row);
    if (widthOf(row) > named) {
      const wider = below.filter((other) => widthOf(other) > named).length;
      if (wider * 2 > below.length || (isAllWords && below.length === 0)) return true;
    }
    if (hasLabel(row) || filled(row) < Math.min(2, widest) || !below[0]) return false;
    if (above.every(hasLabel)) return true;
    const headsFigures = row.cells.some(
      (cell, at) =>
        isWord(cell) &&
        below.some(({ cells }) => isFigure(cells[at])) &&
        !below.some(({ cells }) => isWord(cells[at])) &&
        !above.slice(1).some(({ cells }) => isFigure(cells[at])),
    );
    const standsApart = row.line > (above.at(-1) as Row).lastLine + 1 && below[0].line === row.lastLine + 1;
    const isOdd = hasGap || named > widest || first.cells.some(isFigure) || /^# ./.test(first.cells[0] ?? "");
    return isAllWords && headsFigures && (standsApart || isOdd);
  });
  return likely.find((row) => widthOf(row) === widest) ?? likely[0];
}

/** Whether people typed spaces around the delimiters. In any other file, a space belongs to its cell. */
function isSpaced(sample: Row[]): boolean {
  const [header, ...rows] = sample.map(({ cells, quoted }) =>
    cells.map((cell, at) => (quoted?.[at] ? "" : cell)),
  );
  if (header?.some((cell) => cell.trim() && cell !== cell.trim())) return true;
  const later = rows.map((cells) => cells.slice(1).filter(Boolean));
  const spaced = later.filter((cells) => cells.length > 0 && cells.every((cell) => cell.startsWith(" ")));
  return spaced.length * 2 > rows.length;
}

const cellsOf = (line: string): string[] =>
  line
    .trim()
    .replace(/^\||(?<!\\)\|$/g, "")
    .split(/(?<!\\)\|/)
    .map((cell) => cell.trim().replaceAll("\\|", "|"));

/** A Markdown table as quoted cells between bars, on the same lines. Undefined for any other text. */
function fromMarkdown(text: string): string | undefined {
  const [, rule = ""] = text.trimStart().split(/\r\n?|\n/, 2);
  if (!rule.includes("|") || !cellsOf(rule).every((cell) => /^(?:-{3,}|:-+:?|-+:)$/.test(cell)))
    return undefined;
  let count = 0;
  return text.replace(/\S[^\r\n]*/g, (line) =>
    ++count === 2
      ? ""
      : cellsOf(line)
          .map((cell) => `"${cell.replaceAll('"', '""')}"`)
          .join("|"),
  );
}

export interface CsvRequest {
  delimiter?: string | undefined;
  skipLines: number;
  /** The first row is the header, whatever it looks like, and rows may be wider. */
  forceHeader: boolean;
  offset: number;
  limit: number;
  /** The most rows times columns in the whole table. */
  maxCells?: number;
  signal: AbortSignal | undefined;
}

interface Table {
  columns: string[];
  rows: string[][];
  totalRows: number;
}

export async function findTable(
  whole: string,
  { delimiter, skipLines, forceHeader, offset, limit, maxCells = Infinity, signal }: CsvRequest,
): Promise<Table & { delimiter: string }> {
  const declared = /^"?sep=(.)"?[,;\t]*(?:\r\n?|\n)/i.exec(whole);
  // A table that was copied from a chat or a Markdown page.
  const isFenced = /^```\w*[\r\n]/.test(whole) && /[\r\n]```$/.test(whole.trimEnd());
  const skipped = Math.max(skipLines, declared || isFenced ? 1 : 0);
  const lineEnd = /\r\n?|\n|$/g;
  for (let line = 0; line < skipped; line++) lineEnd.exec(whole);
  const rest = whole.slice(lineEnd.lastIndex, isFenced ? whole.lastIndexOf("```") : undefined);
  const markdown = (delimiter ?? "|") === "|" ? fromMarkdown(rest) : undefined;
  const text = markdown ?? rest;
  const separator = markdown ? "|" : (delimiter ?? declared?.[1] ?? detectDelimiter(text));
  if (/["\r\n]/.test(separator)) throw new Error("The delimiter cannot be a quote or a line end.");
  const sample = sampleOf(text, separator, skipped + 1);
  const later = forceHeader || markdown ? undefined : laterHeader(sample);
  if (later) {
    throw new Error(
      `Line ${sample[0]?.line} looks like a title, and line ${later.line} like the header, split at ${JSON.stringify(separator)}. ` +
        `If so, give skip_lines: ${later.line - 1}. Otherwise give force_header: true, or the delimiter.`,
    );
  }

  let header: Row | undefined;
  let unclosed: Row | undefined;
  let [named, widest, totalRows, read] = [0, 0, 0, 0];
  const rows: Row[] = [];
  for (const row of rowsOf(text, separator, skipped + 1)) {
    if (++read % ROWS_BETWEEN_PAUSES === 0) await setImmediate(undefined, { signal });
    const width = widthOf(row);
    if (width === 0) continue;
    widest = Math.max(widest, width);
    if (widest > MAX_COLUMNS) throw new Error(`Line ${row.line} has over ${MAX_COLUMNS} columns.`);
    if (!header) [header, named] = [row, width];
    // A lone quote is text if its row and the next are whole. If not, a cell may have lost its closing one.
    if (row.stray === "unclosed") unclosed = row;
    if (unclosed && (row.cells.length < named || width > named)) {
      throw new Error(
        `Line ${unclosed.line} opens a quote that is not closed, so its cell's end is unknown.`,
      );
    }
    if (unclosed !== row) unclosed = undefined;
    if (!forceHeader && (width > header.cells.length || (named === 1 && width > 1))) {
      throw new Error(
        `Line ${row.line} has ${width} values, split at ${JSON.stringify(separator)}, but the header names ${named}. ` +
          "If a title stands above the header, give skip_lines. If a value holds that character, it needs quotes. " +
          "Otherwise give force_header: true, or the delimiter.",
      );
    }
    if (row !== header && totalRows++ >= offset && rows.length < limit) rows.push(row);
    if (totalRows * widest > maxCells) throw new Error(`It has over ${maxCells} cells.`);
  }
  const trims = isSpaced(sample);
  const even = ({ cells, quoted }: Row): string[] =>
    Array.from({ length: widest }, (_, at) => (trims && !quoted?.[at] ? cells[at]?.trim() : cells[at]) ?? "");
  return { columns: header ? even(header) : [], rows: rows.map(even), totalRows, delimiter: separator };
}

export async function readCsv(text: string, request: CsvRequest): Promise<Table> {
  const { delimiter: _found, ...table } = await findTable(text, request);
  return table;
}
