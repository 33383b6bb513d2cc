// Decides whether a CSV column holds numbers. SQLite would read "1,234.50" as 1 and "007" as 7, without a word.

export type Decimal = "." | ",";
export type Value = string | number | bigint | null;

export interface Column {
  type: "INTEGER" | "REAL" | "TEXT";
  values: Value[];
  /** What a reader must know to trust a total. */
  note?: string | undefined;
}

interface Figure {
  negative: boolean;
  digits: string;
  exponent: string;
  unit: string;
}

const MISSING = /^(?:|[-–—]|#?n\/?a|nan|null|none|\\N)$/i;
const UNIT = String.raw`[A-Z]{0,2}\p{Sc}|%|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr\.?|zł`;
const FIGURE = new RegExp(
  String.raw`^([-+−–]?)\s?(${UNIT})?\s?([-+−–(]?)([.,]?\d(?:[\d.,'’\s]*\d)?)(e[-+]?\d{1,3})?(\)?)\s?(${UNIT})?([-−)]?)$`,
  "u",
);
/** Groups of three, or India's groups of two. */
const SPELLING: Record<Decimal, RegExp> = {
  ".": /^(?:\d*|[1-9]\d{0,2}(?:[,'’\s]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?$/,
  ",": /^(?:\d*|[1-9]\d{0,2}(?:[.'’\s]\d{3})+)(?:,\d+)?$/,
};
/** A leading zero, a phone number, or more digits than 64 bits hold. */
const CODE = /^(?:0\d+|\+\d{8,}|\d{19,})$/;
const LOCAL_DATE = /^\d{1,2}[./-]\d{1,2}[./-]\d{2,4}\b/;
/** A number with a short unit that is not known here, such as "1,200 MXN", "R$ 5 mil" or "300k". */
const AMOUNT =
  /^[-+(']?(?:\p{L}{1,3}\.?\s|\p{L}*\p{Sc}\s?)?[-+]?\d[\d.,'’\s]*(?:[\p{L}\p{Sc}]{1,4}\.?|\*+)?\)?$/u;
const NO_TOTAL = "As it stands, a total would be wrong: convert the values in the query.";
const MAX_CELL = 60;

const quoted = (cell: string): string => JSON.stringify(cell.slice(0, MAX_CELL));

/** East Asian keyboards type digits and signs at full width. Normalizing all of a cell would make 2² into 22. */
const narrowed = (cell: string): string => cell.trim().replace(/[！-～]/g, (wide) => wide.normalize("NFKC"));

function figureIn(cell: string): Figure | undefined {
  const text = narrowed(cell);
  if (text.length > MAX_CELL) return undefined;
  const opens = text.startsWith("(") ? "(" : "";
  const match = FIGURE.exec(text.slice(opens.length).replace(/E(?=[-+\d])/, "e"));
  if (!match) return undefined;
  const [, outer, before, inner, digits = "", exponent = "", close, after, last] = match;
  const sign = `${opens}${outer}${inner}${close}${last}`;
  // "12E3" is more often a part's number than twelve thousand.
  if (!/^(?:[-+−–]?|\(\))$/.test(sign) || (/^e\d/.test(exponent) && !/[.,]/.test(digits))) return undefined;
  if (!SPELLING["."].test(digits) && !SPELLING[","].test(digits)) return undefined;
  return { negative: sign !== "" && sign !== "+", digits, exponent, unit: before ?? after ?? "" };
}

/** The decimal marks that the cells prove: "1,5" does, and "1,500" does not. */
export function decimalsIn(cells: readonly string[]): Decimal[] {
  const proven = new Set<Decimal>();
  let [figures, others] = [0, 0];
  for (const cell of cells) {
    const digits = figureIn(cell)?.digits;
    if (digits) figures++;
    else if (!MISSING.test(cell.trim())) others++;
    if (digits && !SPELLING["."].test(digits)) proven.add(",");
    if (digits && !SPELLING[","].test(digits)) proven.add(".");
  }
  return figures > others ? [...proven] : [];
}

/** The first figure whose value depends on the decimal mark. */
export const unclearIn = (cells: readonly string[]): string | undefined =>
  cells.find((cell) => /[.,]/.test(cell) && /[.,]/.test(figureIn(cell)?.digits ?? ""));

export const isNumber = (cell: string): boolean => figureIn(cell) !== undefined;

function numberOf({ negative, digits, exponent }: Figure, decimal: Decimal): number | bigint {
  const [whole = "", fraction] = digits.split(decimal);
  const plain = `${negative ? "-" : ""}${whole.replace(/\D/g, "")}`;
  const isInteger =
    fraction === undefined && !exponent && plain.length < 20 && whole.replace(/\D/g, "").length < 19;
  return isInteger ? BigInt(plain) : Number(`${plain}.${fraction ?? 0}${exponent}`);
}

export function textColumn(cells: readonly string[], note?: string): Column {
  return { type: "TEXT", values: cells.map((cell) => (cell === "" ? null : cell)), note };
}

/** `decimal` is undefined when the file does not show it. Then a figure that needs it is an error. */
export function typedColumn(cells: readonly string[], decimal: Decimal | undefined): Column {
  const filled = cells.filter((cell) => !MISSING.test(cell.trim()));
  const code = filled.find((cell) => CODE.test(narrowed(cell)));
  if (code) {
    const warning = filled.every((cell) => /^\+?\d+$/.test(cell.trim())) ? "" : ` ${NO_TOTAL}`;
    return textColumn(cells, `is text, to keep values such as ${quoted(code)} whole.${warning}`);
  }
  const figures = cells.map(figureIn);
  const count = figures.filter(Boolean).length;
  if (count === 0 || count * 2 < filled.length) {
    if (LOCAL_DATE.test(filled[0] ?? ""))
      return textColumn(
        cells,
        `holds dates such as ${quoted(filled[0] ?? "")} as text, which does not sort by date.`,
      );
    const amounts = filled.filter((cell) => cell.length <= MAX_CELL && AMOUNT.test(narrowed(cell)));
    if (amounts.length * 2 > filled.length)
      return textColumn(cells, `is text, such as ${quoted(amounts[0] ?? "")}. ${NO_TOTAL}`);
    return textColumn(cells, count > 0 ? "is text: most of its values are not numbers." : undefined);
  }
  const units = [...new Set(figures.map((figure) => figure?.unit).filter(Boolean))];
  if (units.length > 1)
    return textColumn(cells, `is text, and cannot be totalled: it mixes ${units.join(" and ")}.`);
  const strays: string[] = [];
  const values = cells.map((cell, at): Value => {
    const figure = figures[at];
    if (!figure) {
      if (MISSING.test(cell.trim())) return null;
      strays.push(`${quoted(cell)} in row ${at + 1}`);
      return cell;
    }
    if (decimal ? SPELLING[decimal].test(figure.digits) : !/[.,]/.test(figure.digits))
      return numberOf(figure, decimal ?? ".");
    const problem = decimal
      ? `but its decimal mark is "${decimal}". Give its name in text_columns, or another decimal.`
      : 'and the decimal mark is unclear. Give decimal: "." or ",", or its name in text_columns.';
    throw new Error(`has ${quoted(cell)} in row ${at + 1}, ${problem}`);
  });
  const notes = [
    units[0] && `is in ${units[0]}.`,
    strays[0] &&
      `has ${strays.length} of its values as text, so a total may be wrong. The first is ${strays[0]}.`,
  ];
  const type = values.some((value) => typeof value === "number") ? "REAL" : "INTEGER";
  return { type, values, note: notes.filter(Boolean).join(" It ") };
}
