import type { SqlTask, Statement, Value } from "./sql.js";

const ROWS_A_STATEMENT = 32;

/**
 * Makes a statement that takes many rows where its text says `values ...`.
 * PostgreSQL answers each statement on its own, and that costs more than the rows do.
 */
export function overRows<Row = never>(sql: string): (rows: readonly Value[][]) => SqlTask<Row[]> {
  const textsByCount: string[][] = [];
  const rowsUnread = sql.startsWith("insert") || undefined;
  return function* (rows) {
    const reads: Statement[] = [];
    for (let start = 0; start < rows.length; start += ROWS_A_STATEMENT) {
      const some = rows.slice(start, start + ROWS_A_STATEMENT);
      const text =
        textsByCount[some.length] ??
        sql.replace("...", some.map((row) => `(${row.map(() => "?").join(", ")})`).join(", ")).split("?");
      textsByCount[some.length] = text;
      const parameters = ([] as Value[]).concat(...some);
      if (rowsUnread) yield { text, parameters, rowsUnread };
      else reads.push({ text, parameters });
    }
    return reads.length === 0 ? [] : ([] as Row[]).concat(...((yield reads) as Row[][]));
  };
}
