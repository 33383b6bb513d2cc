import type { SqlTask, Value } from "./sql.js";

const ROWS_A_STATEMENT = 32;

/**
 * Makes a statement that takes many rows where its text says `values ...`.
 * PostgreSQL answers each statement on its own, and that costs more than the rows do.
 */
export function overRows<Row = never>(sql: string): (rows: readonly Value[][]) => SqlTask<Row[]> {
  const textsByCount: string[][] = [];
  const rowsUnread = sql.startsWith("insert") || undefined;
  return function* (rows) {
    const found: Row[] = [];
    for (let start = 0; start < rows.length; start += ROWS_A_STATEMENT) {
      const some = rows.slice(start, start + ROWS_A_STATEMENT);
      const text =
        textsByCount[some.length] ??
        sql.replace("...", some.map((row) => `(${row.map(() => "?").join(", ")})`).join(", ")).split("?");
      textsByCount[some.length] = text;
      const parameters = ([] as Value[]).concat(...some);
      found.push(...((yield { text, parameters, rowsUnread }) as Row[]));
    }
    return found;
  };
}
