import type { Json, JsonObject } from "../../verify/canonical.js";
import { counted, el } from "../dom.js";
import { drawFolded, LINE_COST, type RenderBudget } from "../fold.js";
import { visibleText } from "../text.js";

const FIRST_VIEW = 8000;
/** Text is never folded shorter than this, however little room is left. */
const SHORTEST_TEXT = 200;
/** Past this depth the indent narrows, so that values keep their room on a phone. */
const LAST_WIDE_INDENT = 5;

/** Every field of an object, each with its name, type and exact value. */
export function fieldList(fields: JsonObject): HTMLElement {
  return entryList(fields, { left: FIRST_VIEW }, 0);
}

/** The same with nothing folded, for rules that a person signs. */
export function wholeFieldList(fields: JsonObject): HTMLElement {
  return entryList(fields, { left: Number.MAX_SAFE_INTEGER }, 0);
}

function entryList(collection: Json[] | JsonObject, budget: RenderBudget, depth: number): HTMLElement {
  const list = el("div", { class: depth > LAST_WIDE_INDENT ? "entries deep" : "entries", role: "list" });
  const isList = Array.isArray(collection);
  const values = isList ? collection : Object.values(collection);
  const keys = isList ? undefined : Object.keys(collection);
  let index = 0;

  function next(parent: RenderBudget): Node {
    const [key, value] = [keys?.[index], values[index] ?? null];
    const name = key === undefined ? el("span", { class: "index" }, `[${index}]`) : keyText(key, parent);
    index++;
    parent.left -= LINE_COST;
    // A value gets half of the room that is left, so that a long one cannot fold its neighbours away.
    const room = index < values.length ? Math.floor(parent.left / 2) : parent.left;
    const type = typeOf(value);
    const drawn = spend(parent, type === "text" ? Math.max(room, SHORTEST_TEXT) : room, (share) =>
      valueView(value, share, depth),
    );
    return el(
      "div",
      { class: `entry entry-${type}`, role: "listitem" },
      el("div", { class: "entry-name" }, name, " ", el("span", { class: "type" }, typeLabel(value))),
      el("div", { class: "entry-value" }, drawn),
    );
  }

  drawFolded(list, { unit: isList ? "item" : "field", remaining: () => values.length - index, next }, budget);
  return list;
}

function spend(parent: RenderBudget, room: number, draw: (share: RenderBudget) => Node): Node {
  const share = { left: room };
  const drawn = draw(share);
  parent.left -= room - share.left;
  return drawn;
}

function keyText(key: string, parent: RenderBudget): Node {
  const text = spend(parent, SHORTEST_TEXT, (share) => visibleText(key, share));
  // Quotes show an empty name, and spaces at either end of one.
  return el("span", { class: /^[\w$.-]+$/.test(key) ? "key" : "key quoted" }, text);
}

function valueView(value: Json, budget: RenderBudget, depth: number): Node {
  if (typeof value === "string") return el("span", { class: "quoted" }, visibleText(value, budget));
  if (value === null || typeof value !== "object" || sizeOf(value) === 0) {
    return el("span", { class: "literal" }, JSON.stringify(value));
  }
  return entryList(value, budget, depth + 1);
}

function sizeOf(collection: Json[] | JsonObject): number {
  return Array.isArray(collection) ? collection.length : Object.keys(collection).length;
}

function typeOf(value: Json): string {
  if (value === null) return "null";
  if (Array.isArray(value)) return "list";
  return typeof value === "string" ? "text" : typeof value;
}

function typeLabel(value: Json): string {
  if (value === null || typeof value !== "object") return typeOf(value);
  return `${typeOf(value)}, ${counted(sizeOf(value), Array.isArray(value) ? "item" : "field")}`;
}
