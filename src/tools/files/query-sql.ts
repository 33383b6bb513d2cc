// The body of query_sql. It runs in a child process, because nothing else can stop a running query.
import { existsSync, readdirSync, readlinkSync } from "node:fs";
import Database from "better-sqlite3";
import type { IsolatedContext } from "../../runners/job.js";
import { fitting, PAGE_BYTES } from "../text.js";
import { changedPath, HAS_PROC, withFile } from "./descriptors.js";
import { locate } from "./locate.js";

const MAX_ROWS = 1000;
// Some pragmas act as soon as they are prepared, so the first word is checked before that.
const LEADING_COMMENTS = /^(?:\s|--[^\n]*|\/\*[\s\S]*?\*\/)*/;
const ONLY_SELECT = "Only a SELECT can run. For a table's columns, select from pragma_table_info('name').";

function openDescriptors(): string[] {
  const links = HAS_PROC ? readdirSync("/proc/self/fd").map((fd) => `/proc/self/fd/${fd}`) : [];
  return links.filter((link) => existsSync(link));
}

function asJson(value: unknown): unknown {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (typeof value === "number" && !Number.isFinite(value)) return String(value);
  return Buffer.isBuffer(value) ? `[blob of ${value.length} bytes]` : value;
}

function select(database: Database.Database, sql: string, params: unknown[]): string {
  const statement = database.prepare<unknown[], unknown[]>(sql);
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
  return JSON.stringify({ columns, rows: kept, ...(kept.length < rows.length && { note }) });
}

export default async function querySql(
  { path, sql, params }: { path: string; sql: string; params: unknown[] },
  context: IsolatedContext,
): Promise<string> {
  if (!/^(select|with|values)\b/i.test(sql.replace(LEADING_COMMENTS, ""))) throw new Error(ONLY_SELECT);
  const location = locate(path, context);
  return withFile(location, async () => {
    // SQLite opens by name, so the descriptors that it gains say which files it really got.
    const before = new Set(openDescriptors());
    const database = new Database(location, { readonly: true, fileMustExist: true });
    try {
      database.pragma("schema_version");
      const own = [location, `${location}-wal`, `${location}-shm`];
      const gained = openDescriptors().filter((link) => !before.has(link));
      if (gained.some((link) => !own.includes(readlinkSync(link)))) throw changedPath();
      return select(database, sql, params);
    } finally {
      database.close();
    }
  });
}
