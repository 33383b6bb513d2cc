// The body of query_sql. It runs in a child process, because nothing else can stop a running query.
import { existsSync, readdirSync, readlinkSync } from "node:fs";
import Database from "better-sqlite3";
import type { IsolatedContext } from "../../runners/job.js";
import { fitting, PAGE_BYTES } from "../text.js";
import { CSV_NAME, type CsvOptions, loadCsvTables, quoteName } from "./csv-tables.js";
import { changedPath, HAS_PROC, withFile } from "./descriptors.js";
import { locate } from "./locate.js";

const MAX_ROWS = 1000;
const MAX_NOTES = 30;
const MAX_HINT = 4000;
// Some pragmas act as soon as they are prepared, so the first word is checked before that.
const LEADING_COMMENTS = /^(?:\s|--[^\n]*|\/\*[\s\S]*?\*\/)*/;
const ONLY_SELECT = "Only a SELECT can run. For a table's columns, select from pragma_table_info('name').";
const CSV_ADVICE = "A CSV file's name must end in .csv, .tsv, .tab or .psv.";

function openDescriptors(): string[] {
  const links = HAS_PROC ? readdirSync("/proc/self/fd").map((fd) => `/proc/self/fd/${fd}`) : [];
  return links.filter((link) => existsSync(link));
}

function asJson(value: unknown): unknown {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (typeof value === "number" && !Number.isFinite(value)) return String(value);
  return Buffer.isBuffer(value) ? `[blob of ${value.length} bytes]` : value;
}

/** A model cannot see what a CSV file's table and columns came to be called, so a wrong name lists them. */
function prepare(database: Database.Database, sql: string): Database.Statement<unknown[], unknown[]> {
  try {
    return database.prepare(sql);
  } catch (error) {
    if (!(error instanceof Error && /^no such (?:table|column)/.test(error.message))) throw error;
    const names = (query: string, ...values: string[]): string[] =>
      database
        .prepare<string[], string>(query)
        .pluck()
        .all(...values);
    const tables = names("SELECT name FROM sqlite_temp_schema").map(
      (table) =>
        `${table}(${names("SELECT name FROM pragma_table_info(?)", table).map(quoteName).join(", ")})`,
    );
    if (tables.length > 0) error.message += `. The CSV tables are: ${tables.join("; ").slice(0, MAX_HINT)}`;
    throw error;
  }
}

function select(database: Database.Database, sql: string, params: unknown[]): object {
  const statement = prepare(database, sql);
  if (!statement.reader || !statement.readonly) throw new Error(ONLY_SELECT);
  const columns = statement.columns().map(({ name }) => name);
  const bound = params.map((value) => (Number.isSafeInteger(value) ? BigInt(value as number) : value));
  const rows: unknown[][] = [];
  let size = 0;
  for (const row of statement.raw().safeIntegers().iterate(bound)) {
    rows.push(row.map(asJson));
    size += JSON.stringify(rows.at(-1)).length;
    if (rows.length > MAX_ROWS || size > PAGE_BYTES) break;
  }
  const { kept } = fitting(rows.slice(0, MAX_ROWS), PAGE_BYTES);
  const note = "More rows exist. Narrow the query, or use LIMIT and OFFSET.";
  return { columns, rows: kept, ...(kept.length < rows.length && { note }) };
}

/** Calls `use` with the database at `location`, or with an empty one. */
async function withDatabase(
  location: string | undefined,
  use: (database: Database.Database) => Promise<string>,
): Promise<string> {
  if (location === undefined) {
    const empty = new Database(":memory:");
    return use(empty).finally(() => empty.close());
  }
  return withFile(location, async () => {
    // SQLite opens by name, so the descriptors that it gains say which files it really got.
    const before = new Set(openDescriptors());
    const database = new Database(location, { readonly: true, fileMustExist: true });
    try {
      database.pragma("schema_version");
      const own = [location, `${location}-wal`, `${location}-shm`];
      const gained = openDescriptors().filter((link) => !before.has(link));
      if (gained.some((link) => !own.includes(readlinkSync(link)))) throw changedPath();
      return await use(database);
    } catch (error) {
      if (Object(error).code !== "SQLITE_NOTADB") throw error;
      throw new Error(`The file is not a database. ${CSV_ADVICE}`);
    } finally {
      database.close();
    }
  });
}

interface Query {
  path: string | string[];
  sql: string;
  params: unknown[];
  csv?: CsvOptions[];
}

export default async function querySql(
  { path, sql, params, csv = [] }: Query,
  context: IsolatedContext,
): Promise<string> {
  if (!/^(select|with|values)\b/i.test(sql.replace(LEADING_COMMENTS, ""))) throw new Error(ONLY_SELECT);
  const locations = [...new Set([path].flat())].map((each) => locate(each, context));
  const files = locations.filter((location) => CSV_NAME.test(location));
  const [location, second] = locations.filter((each) => !files.includes(each));
  if (second) throw new Error(`A query can read one database only. ${CSV_ADVICE}`);
  return withDatabase(location, async (database) => {
    const all = files.length > 0 ? await loadCsvTables(database, files, csv) : [];
    // The notes on columns that the query does not name are the first to be dropped.
    const isAside = (note: string): boolean =>
      !sql.toLowerCase().includes(/^\S+: "(.*?)" /.exec(note)?.[1]?.toLowerCase() ?? "");
    if (all.length > MAX_NOTES) all.sort((a, b) => Number(isAside(a)) - Number(isAside(b)));
    const csvNotes =
      all.length > MAX_NOTES ? [...all.slice(0, MAX_NOTES), `${all.length - MAX_NOTES} more notes.`] : all;
    return JSON.stringify({ ...select(database, sql, params), ...(all.length > 0 && { csvNotes }) });
  });
}
