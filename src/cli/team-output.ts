import { printable, printableJson } from "../visible.js";

export interface JsonOption {
  json?: boolean;
}

export function report({ json }: JsonOption, result: object, ...lines: string[]): void {
  console.log(json ? printableJson(JSON.stringify(result)) : lines.map((line) => printable(line)).join("\n"));
}

export function table<Row>(
  { json }: JsonOption,
  rows: Row[],
  columns: Record<string, (row: Row) => unknown>,
): void {
  if (json || rows.length === 0) {
    report({ json }, rows, "There are none.");
    return;
  }
  const cells = rows.map((row) => Object.values(columns).map((cell) => printable(String(cell(row)))));
  const lines = [Object.keys(columns), ...cells];
  const widths = Object.keys(columns).map((_, column) =>
    lines.reduce((width, line) => Math.max(width, line[column]?.length ?? 0), 0),
  );
  for (const line of lines)
    console.log(
      line
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join("  ")
        .trimEnd(),
    );
}

export function time(epochMs: number | null): string {
  return epochMs === null ? "-" : new Date(epochMs).toISOString();
}
