import { diffArrays } from "diff";
import type { Json, JsonObject } from "../../verify/canonical.js";
import { el } from "../dom.js";
import { drawFolded, LINE_COST, type RenderBudget } from "../fold.js";
import { visibleText } from "../text.js";

const FIRST_VIEW = 6000;
/** For all of a page's edits together. Past it, a text shows as removed and added whole. */
const MAX_DIFF_MS = 300;
const SIGNS = { same: " ", removed: "−", added: "+" };
const TAGS = { same: "div", removed: "del", added: "ins" } as const;

interface Edit {
  label: string;
  before: string;
  after: string;
}

interface DiffLine {
  change: keyof typeof SIGNS;
  text: string;
}

/** Pairs such as old_string and new_string, or oldText and newText. */
function editsIn(value: Json, prefix: string): Edit[] {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return [];
  return Object.entries(value).flatMap(([name, before]) => {
    if (!/^old_?(str|string|text|content)$/i.test(name)) return [];
    const twin = `new${name.slice(3)}`;
    const after = value[twin];
    if (typeof before !== "string" || typeof after !== "string") return [];
    return [{ label: `${prefix}${name} → ${twin}`, before, after }];
  });
}

/** Each line keeps its line break, so that a change of line ending shows too. */
function linesOf(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

function diffLines({ before, after }: Edit, deadline: number): DiffLine[] {
  const [oldLines, newLines] = [linesOf(before), linesOf(after)];
  const hunks = diffArrays(oldLines, newLines, { timeout: deadline - Date.now() }) ?? [
    { value: oldLines, removed: true, added: false },
    { value: newLines, removed: false, added: true },
  ];
  return hunks.flatMap(({ value, added, removed }) =>
    value.map((text): DiffLine => ({ change: added ? "added" : removed ? "removed" : "same", text })),
  );
}

function drawLine(line: DiffLine | string, budget: RenderBudget): Node {
  budget.left -= LINE_COST;
  if (typeof line === "string") return el("div", { class: "diff-label" }, visibleText(line));
  const text = visibleText(line.text);
  budget.left -= Math.min(line.text.length, 1000);
  const sign = el("span", { "aria-hidden": "true" }, SIGNS[line.change]);
  return el(TAGS[line.change], { class: "diff-line" }, sign, text);
}

/** A reading aid for calls that edit a file. The exact arguments are what is signed. */
export function editsSection(args: JsonObject): HTMLElement | false {
  const listed = Object.entries(args).flatMap(([name, items]) =>
    Array.isArray(items) ? items.flatMap((item, index) => editsIn(item, `${name}[${index}].`)) : [],
  );
  const deadline = Date.now() + MAX_DIFF_MS;
  const lines = [...editsIn(args, ""), ...listed].flatMap((edit) => [
    edit.label,
    ...diffLines(edit, deadline),
  ]);
  if (lines.length === 0) return false;
  const diff = el("div", { class: "diff" });
  let drawn = 0;
  const next = (budget: RenderBudget): Node => drawLine(lines[drawn++] ?? "", budget);
  drawFolded(diff, { unit: "line", remaining: () => lines.length - drawn, next }, { left: FIRST_VIEW });
  return el("section", { "aria-label": "Changes" }, el("h2", {}, "Changes"), diff);
}
