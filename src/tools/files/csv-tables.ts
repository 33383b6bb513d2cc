// Loads CSV files as temporary SQLite tables, and says what it did that the file does not show.
import { parse } from "node:path";
import type Database from "better-sqlite3";
import { Vault } from "../../content/secrets/vault.js";
import { CallsealError, messageOf } from "../../errors.js";
import { findTable } from "./csv.js";
import {
  type Column,
  type Decimal,
  decimalsIn,
  isNumber,
  textColumn,
  typedColumn,
  unclearIn,
} from "./csv-columns.js";
import { readWhole } from "./descriptors.js";
import { decodeFile } from "./encoding.js";

export interface CsvOptions {
  table?: string | undefined;
  delimiter?: string | undefined;
  skip_lines?: number | undefined;
  force_header?: boolean | undefined;
  encoding?: string | undefined;
  decimal?: Decimal | undefined;
  text_columns?: string[] | undefined;
}

export const CSV_NAME = /\.(?:csv|tsv|tab|psv)$/i;
const MAX_BYTES = 50_000_000;
const MAX_ROWS = 1_000_000;
const MAX_CELLS = 10_000_000;
/** SQLite's own limit. */
const MAX_COLUMNS = 2000;
const TOTAL_LABEL =
  /^(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|gesamtsumme|totale|totaal|合计|总计|合計)\s?:?$/i;
/** Such as "Total North" or "North Total". It may also be a name, so it only earns a note. */
const TOTAL_WORD =
  /^(?:(?:grand |sub-?)?totals?|summe|gesamt|totale|totaal)\b|\b(?:sub-?)?total:?$|[小合总總][计計]/i;
const YEAR = /^(?:19|20)\d\d$/;

export const quoteName = (name: string): string => `"${name.replaceAll('"', '""')}"`;

/** `name`, or it with a number if SQLite would take it for one of `taken`. */
function claim(name: string, taken: Set<string>): string {
  let free = name;
  for (let count = 2; taken.has(free.toLowerCase()); count++) free = `${name}_${count}`;
  taken.add(free.toLowerCase());
  return free;
}

function tableNameOf(location: string): string {
  const name = parse(location)
    .name.normalize()
    .replace(/[^\p{L}\p{M}\p{N}]+/gu, "_");
  return /^(?:\d|sqlite_)/i.test(name) ? `_${name}` : name;
}

async function readRows(bytes: Buffer, options: CsvOptions): Promise<Awaited<ReturnType<typeof findTable>>> {
  const { redactor } = new Vault({}, true);
  const { text } = decodeFile(bytes, options.encoding ?? "utf-8", redactor);
  const table = await findTable(text.replace(/^\uFEFF/, ""), {
    delimiter: options.delimiter,
    skipLines: options.skip_lines ?? 0,
    forceHeader: options.force_header ?? false,
    offset: 0,
    limit: MAX_ROWS,
    maxCells: MAX_CELLS,
    signal: undefined,
  });
  if (table.totalRows > MAX_ROWS) throw new Error(`It has over ${MAX_ROWS} rows.`);
  if (table.columns.length > MAX_COLUMNS) throw new Error(`It has over ${MAX_COLUMNS} columns.`);
  if (table.columns.length === 0) throw new Error("It is empty.");
  if (redactor.find(text).length === 0) return table;
  // A query could respell a secret, with hex() say, so that no mask would cover it afterwards.
  const hide = (cell: string): string =>
    redactor
      .find(cell)
      .reduceRight((rest, { start, end }) => `${rest.slice(0, start)}[secret]${rest.slice(end)}`, cell);
  return { ...table, columns: table.columns.map(hide), rows: table.rows.map((row) => row.map(hide)) };
}

function columnsOf(names: string[], rows: string[][], delimiter: string, options: CsvOptions): Column[] {
  const asText = options.text_columns ?? [];
  const cells = names.map((_, at) => rows.map((row) => row[at] as string));
  const proven = names.map((name, at) => (asText.includes(name) ? [] : decimalsIn(cells[at] as string[])));
  const inFile = [...new Set(proven.flat())];
  return names.map((name, at) => {
    const [own = [], column = []] = [proven[at], cells[at]];
    if (asText.includes(name)) return textColumn(column);
    const marks = own.length > 0 ? own : inFile;
    // Between commas, a bare 1.234 is a fraction.
    const isPlain = marks.length === 0 && delimiter === "," && !column.some((cell) => /\d,\d/.test(cell));
    const decimal = options.decimal ?? (marks.length === 1 ? marks[0] : isPlain ? "." : undefined);
    const isBorrowed = !options.decimal && own.length === 0 && !(decimal === "." && delimiter === ",");
    const unclear = isBorrowed ? unclearIn(column) : undefined;
    try {
      // Between commas, another column's "1,2" may well be a list.
      const typed = typedColumn(column, delimiter === "," && unclear?.includes(".") ? undefined : decimal);
      if (!unclear || typed.type === "TEXT") return typed;
      const guess = `reads ${JSON.stringify(unclear)} with the decimal mark "${decimal}" of other columns.`;
      return { ...typed, note: [guess, typed.note].filter(Boolean).join(" It ") };
    } catch (error) {
      throw new Error(`The column ${quoteName(name)} ${messageOf(error)}`);
    }
  });
}

/** Whether the last row holds, in some column, the sum of the rows above. */
function endsInSum({ type, values }: Column): boolean {
  if (type === "TEXT" || values.length < 2 || values.at(-1) === null) return false;
  const sum = values.slice(0, -1).reduce<number>((all, value) => all + (Number(value) || 0), 0);
  return sum !== 0 && Math.abs(sum - Number(values.at(-1))) < 0.005;
}

/** Rows that are numbered 1, 2, 3 end in their sum too. */
const looksTotalled = (column: Column, at: number): boolean =>
  endsInSum(column) && !(at === 0 && column.values.join() === "1,2,3");

const isData = (name: string): boolean => isNumber(name) && !YEAR.test(name.trim());

async function load(
  database: Database.Database,
  table: string,
  bytes: Buffer,
  options: CsvOptions,
): Promise<string[]> {
  const { columns: header, rows: all, delimiter } = await readRows(bytes, options);
  const taken = new Set<string>();
  const names = header.map((name, at) => claim(name.trim() || `column_${at + 1}`, taken));
  const rows = all.filter((row) => header.length === 1 || row.some((cell, at) => cell !== header[at]));
  const notes = rows.length < all.length ? ["Rows that repeat the header were left out."] : [];
  const columns = columnsOf(names, rows, delimiter, options);
  const isTotal = (row: string[] = []): boolean => row.some((cell) => TOTAL_LABEL.test(cell.trim()));
  if (isTotal(rows.at(-1)) && columns.some(endsInSum)) {
    rows.pop();
    notes.push("The last row is a total of the others, and was left out.");
  } else if (rows.length > 2 && !isTotal(rows.at(-1)) && columns.some(looksTotalled))
    notes.push(
      `Row ${rows.length}, the last, equals the sum of the rows above. If it is a total, leave it out.`,
    );
  if (columns.some(({ type }, at) => type !== "TEXT" && isData(header[at] as string)))
    notes.push(
      "The first line was taken as the header, but may be data. If so, it is missing from the table.",
    );
  const total = rows.findIndex((row) => isTotal(row) || row.some((cell) => TOTAL_WORD.test(cell.trim())));
  if (total >= 0)
    notes.push(`Row ${total + 1} may be a total of other rows. If so, leave such rows out of a sum.`);
  if (names.length > 2 && rows.at(-1)?.filter((cell) => cell.trim()).length === 1)
    notes.push(`Row ${rows.length}, the last, has one value only. It may be a footnote or a total.`);

  const definitions = columns.map(({ type }, at) => `${quoteName(names[at] as string)} ${type}`);
  database.exec(`CREATE TEMP TABLE ${quoteName(table)} (${definitions.join(", ")})`);
  const insert = database.prepare(`INSERT INTO temp.${quoteName(table)} VALUES (${names.map(() => "?")})`);
  database.transaction(() => {
    for (const at of rows.keys()) insert.run(columns.map(({ values }) => values[at]));
  })();
  const ofColumns = columns.flatMap(({ note }, at) =>
    note ? `${quoteName(names[at] as string)} ${note}` : [],
  );
  return [...notes, ...ofColumns].map((note) => `${table}: ${note}`);
}

/** Adds a table for each file, and gives the notes on them. */
export async function loadCsvTables(
  database: Database.Database,
  locations: readonly string[],
  options: readonly CsvOptions[],
): Promise<string[]> {
  database.pragma("temp_store = MEMORY");
  // A temporary table would hide the database's own of that name.
  const own = database.prepare<[], string>("SELECT name FROM sqlite_schema").pluck().all();
  const taken = new Set(own.map((name) => name.toLowerCase()));
  const tables = locations.map((location) => claim(tableNameOf(location), taken));
  const unknown = options.find(({ table }) => table && !tables.includes(table));
  if (unknown)
    throw new Error(`csv names the table "${unknown.table}". The CSV tables are: ${tables.join(", ")}.`);
  const notes: string[] = [];
  let size = 0;
  for (const [at, table] of tables.entries()) {
    const location = locations[at] as string;
    const bytes = await readWhole(location);
    size += bytes.length;
    if (size > MAX_BYTES)
      throw new CallsealError("too_large", `The CSV files are larger than ${MAX_BYTES} bytes in all.`);
    const { base } = parse(location);
    if (table !== tableNameOf(location))
      notes.push(`${base} is the table ${table}, since its own name is taken.`);
    const given = Object.assign(
      {},
      ...options.filter((each) => !each.table),
      ...options.filter((each) => each.table === table),
    );
    try {
      notes.push(...(await load(database, table, bytes, given)));
    } catch (error) {
      throw new Error(
        `${base}: ${messageOf(error)} A file's options go in csv: [{ "table": "${table}", ... }].`,
      );
    }
  }
  return notes;
}
