// biome-ignore-all lint/a11y/useSemanticElements: the elements of a list or a table could not hold a fold.
// biome-ignore-all lint/a11y/useFocusableInteractive: a row of a plain table is not interactive.
import { type ComponentChild, Fragment, type VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Json, JsonObject } from "../../verify/canonical.js";
import { counted } from "../ui/parts.js";
import { groupDigits } from "./digits.js";
import { drawText } from "./draw-text.js";
import { drawFolded, LINE_COST, type Pieces, type RenderBudget, spend } from "./fold.js";

const FIRST_VIEW = 8000;
/** Text is never folded shorter than this, however little room is left. */
const SHORTEST_TEXT = 200;
/** Past this depth the indent narrows, so that values keep their room on a phone. */
const LAST_WIDE_INDENT = 5;
const LAST_TABLE_DEPTH = 3;
const MOST_COLUMNS = 6;
const CELL_COST = 15;
/** Shorter ones are more often postal codes than amounts. */
const AMOUNT_AS_TEXT = /^-?\d{6,}(\.\d+)?$/;

type Collection = Json[] | JsonObject;

const isCollection = (value: Json): value is Collection => typeof value === "object" && value !== null;
const isRecord = (value: Json): value is JsonObject => isCollection(value) && !Array.isArray(value);
const sizeOf = (value: Collection): number => (Array.isArray(value) ? value : Object.keys(value)).length;

function typeOf(value: Json): string {
  if (value === null) return "null";
  if (Array.isArray(value)) return "list";
  return typeof value === "string" ? "text" : typeof value;
}

function typeLabel(value: Json): string {
  if (!isCollection(value)) return typeOf(value);
  return `${typeOf(value)}, ${counted(sizeOf(value), Array.isArray(value) ? "item" : "field")}`;
}

function drawKey(key: string, budget: RenderBudget): VNode {
  const text = spend(budget, SHORTEST_TEXT, (share) => drawText(key, share));
  // Quotes show an empty name, and spaces at either end of one.
  return <span class={/^[\w$.-]+$/.test(key) ? "key" : "key quoted"}>{text}</span>;
}

function drawValue(value: Json, budget: RenderBudget, depth: number): VNode {
  if (typeof value === "string") {
    const drawPlain = AMOUNT_AS_TEXT.test(value) ? groupDigits : String;
    return <span class="quoted">{drawText(value, budget, drawPlain)}</span>;
  }
  if (!isCollection(value) || sizeOf(value) === 0)
    return <span class="literal">{groupDigits(JSON.stringify(value))}</span>;
  if (Array.isArray(value) && depth <= LAST_TABLE_DEPTH && value.every(isRecord)) {
    const columns = columnsOf(value);
    if (columns) return drawTable(value, columns, budget);
  }
  return drawEntries(value, budget, depth + 1);
}

function fitsCell(value: Json): boolean {
  if (typeof value === "string") return value.length <= SHORTEST_TEXT && !value.includes("\n");
  return !isCollection(value) || sizeOf(value) === 0;
}

/** Every name that any record has, if the records are alike and flat enough for a table. */
function columnsOf(records: JsonObject[]): string[] | undefined {
  const names = new Set(records.flatMap((record) => Object.keys(record)));
  const fits = (record: JsonObject): boolean =>
    sizeOf(record) * 2 >= names.size && Object.values(record).every(fitsCell);
  const isTable = records.length > 1 && names.size > 0 && names.size <= MOST_COLUMNS && records.every(fits);
  return isTable ? [...names] : undefined;
}

function drawTable(records: JsonObject[], columns: string[], budget: RenderBudget): VNode {
  const isNumeric = columns.map((name) => records.every((record) => typeof (record[name] ?? 0) === "number"));
  const row = (role: "cell" | "columnheader", draw: (name: string) => ComponentChild): VNode => (
    <div role="row">
      {columns.map((name, column) => (
        <div key={name} role={role} class={isNumeric[column] ? "numeric" : undefined}>
          {draw(name)}
        </div>
      ))}
    </div>
  );
  const drawCell = (record: JsonObject, name: string, room: RenderBudget): VNode => {
    room.left -= CELL_COST;
    return (
      <>
        <span class="cell-name">{drawKey(name, room)}</span>
        {Object.hasOwn(record, name) ? (
          spend(room, SHORTEST_TEXT, (share) => drawValue(record[name] ?? null, share, 0))
        ) : (
          <span class="type">not given</span>
        )}
      </>
    );
  };
  const draw: Pieces["draw"] = (at, room) => [
    row("cell", (name) => drawCell(records[at] ?? {}, name, room)),
    at + 1,
  ];
  return (
    <div class="records-frame">
      <div class="records" role="table">
        {row("columnheader", (name) => drawKey(name, budget))}
        {drawFolded({ unit: "row", length: records.length, draw }, budget)}
      </div>
    </div>
  );
}

function drawEntries(collection: Collection, budget: RenderBudget, depth: number): VNode {
  const values = Array.isArray(collection) ? collection : Object.values(collection);
  const keys = Array.isArray(collection) ? undefined : Object.keys(collection);

  const draw: Pieces["draw"] = (at, parent) => {
    const [key, value] = [keys?.[at], values[at] ?? null];
    const name = key === undefined ? <span class="index">[{at}]</span> : drawKey(key, parent);
    parent.left -= LINE_COST;
    // A value gets half of the room that is left, so that a long one cannot fold its neighbours away.
    const room = at + 1 < values.length ? Math.floor(parent.left / 2) : parent.left;
    const type = typeOf(value);
    const drawn = spend(parent, type === "text" ? Math.max(room, SHORTEST_TEXT) : room, (share) =>
      drawValue(value, share, depth),
    );
    const entry = (
      <div class={`entry entry-${type}`} role="listitem">
        <div class="entry-name">
          {name} <span class="type">{typeLabel(value)}</span>
        </div>
        <div class="entry-value">{drawn}</div>
      </div>
    );
    return [entry, at + 1];
  };

  return (
    <div class={depth > LAST_WIDE_INDENT ? "entries deep" : "entries"} role="list">
      {drawFolded({ unit: keys ? "field" : "item", length: values.length, draw }, budget)}
    </div>
  );
}

/** Every field of an object, each with its name, type and exact value. `whole` folds nothing. */
export function Arguments({ args, whole }: { args: JsonObject; whole?: boolean }): VNode {
  // By content, so that a page that refreshes itself keeps what its reader has unfolded.
  const content = JSON.stringify(args);
  const left = whole ? Number.MAX_SAFE_INTEGER : FIRST_VIEW;
  return useMemo(() => <Fragment key={content}>{drawEntries(args, { left }, 0)}</Fragment>, [content, left]);
}
