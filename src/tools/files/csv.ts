import { pipeline } from "node:stream/promises";
import { setImmediate } from "node:timers/promises";
import { type Options, parse as parser } from "csv-parse";
import { parse } from "csv-parse/sync";

const DELIMITERS = [",", ";", "\t", "|"];
const SAMPLE_ROWS = 50;
const CHUNK_BYTES = 65_536;
const DIALECT: Options = {
  record_delimiter: ["\r\n", "\n", "\r"],
  relax_column_count: true,
  relax_quotes: true,
  skip_empty_lines: true,
};

/** The number of cells up to the last one that holds something. */
function widthOf(row: string[]): number {
  let width = row.length;
  while (width > 0 && !row[width - 1]?.trim()) width--;
  return width;
}

/** The share of the first rows that `delimiter` splits as it splits the header. */
function fit(bytes: Buffer, delimiter: string): number {
  const options = { ...DIALECT, delimiter, to: SAMPLE_ROWS, skip_records_with_error: true };
  const rows = parse(bytes.subarray(0, 16 * CHUNK_BYTES), options).filter(widthOf);
  const width = rows.find((row) => row.length > 1)?.length;
  const share = rows.filter((row) => row.length === width).length / (rows.length || 1);
  // A delimiter that the first row lacks is text in a single column, or that row is a title.
  return rows[0]?.length === width ? share : share / SAMPLE_ROWS / 2;
}

function detectDelimiter(bytes: Buffer): string {
  const fits = DELIMITERS.map((delimiter) => fit(bytes, delimiter));
  const best = Math.max(...fits);
  const [first = ",", rival] = DELIMITERS.filter((_, index) => fits[index] === best);
  if (best === 0 || !rival) return first;
  throw new Error(`Both ${JSON.stringify(first)} and ${JSON.stringify(rival)} fit. Give the delimiter.`);
}

async function* chunks(bytes: Buffer, signal: AbortSignal | undefined): AsyncIterable<Buffer> {
  for (let start = 0; start < bytes.length; start += CHUNK_BYTES) {
    yield bytes.subarray(start, start + CHUNK_BYTES);
    await setImmediate(undefined, { signal });
  }
}

export interface CsvRequest {
  delimiter?: string | undefined;
  skipLines: number;
  offset: number;
  limit: number;
  signal: AbortSignal | undefined;
}

export async function readCsv(
  text: string,
  { delimiter, skipLines, offset, limit, signal }: CsvRequest,
): Promise<{ columns: string[]; rows: string[][]; totalRows: number }> {
  const declared = /^"?sep=(.)"?[,;\t]*(?:\r\n?|\n)/i.exec(text);
  const lineEnd = /\r\n?|\n|$/g;
  for (let line = 0; line < Math.max(skipLines, declared ? 1 : 0); line++) lineEnd.exec(text);
  const bytes = Buffer.from(text.slice(lineEnd.lastIndex));
  const separator = delimiter ?? declared?.[1] ?? detectDelimiter(bytes);

  let columns: string[] = [];
  let named = 0;
  let widest = 0;
  let totalRows = 0;
  const rows: string[][] = [];
  function add(row: string[]): undefined {
    const width = widthOf(row);
    if (width === 0) return;
    widest = Math.max(widest, width);
    if (named === 0) {
      [columns, named] = [row, width];
      return;
    }
    if (width > columns.length || (named === 1 && width > 1)) {
      throw new Error(
        `Row ${totalRows + 1} has ${width} values, but the header names ${named}. If a title stands above the header, give skip_lines. Otherwise give the delimiter.`,
      );
    }
    if (totalRows++ >= offset && rows.length < limit) rows.push(row);
  }
  await pipeline(
    chunks(bytes, signal),
    parser({ ...DIALECT, delimiter: separator, on_record: add }).resume(),
  );
  const even = (row: string[]): string[] => Array.from({ length: widest }, (_, index) => row[index] ?? "");
  return { columns: even(columns), rows: rows.map(even), totalRows };
}
