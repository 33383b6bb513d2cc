// A line diff. What did not change gives way, so that what did is in view.
import { diffArrays } from "diff";
import type { ComponentChild, VNode } from "preact";
import { useState } from "preact/hooks";
import { RIGHT_TO_LEFT } from "../../visible.js";
import { Button, counted } from "../ui/parts.js";
import { drawText } from "./draw-text.js";
import { drawFolded, LINE_COST, type Pieces, type RenderBudget, spend } from "./fold.js";

const CONTEXT_LINES = 3;
const CONTEXT_CHARACTERS = 120;
const UNCHANGED_VIEW = 50_000;
/** No run of changed lines is folded shorter than this. */
const SHORTEST_CHANGE = 4000;
const SIGNS = { same: " ", removed: "−", added: "+" };
const TAGS = { same: "div", removed: "del", added: "ins" } as const;
const BETWEEN_WORDS = /[ \t,;"'(){}<>=]/;

interface Hunk {
  change: keyof typeof SIGNS;
  lines: string[];
}

/** Each line keeps its line break, so that a change of line ending shows too. */
const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];
const endingOf = (line: string): string => /\r?\n$/.exec(line.slice(-2))?.[0] ?? "";
const withoutEnding = (line: string): string => line.slice(0, line.length - endingOf(line).length);

/** Past `deadline`, all between the first and the last change shows as removed and added. */
function hunksOf(before: string, after: string, deadline: number): Hunk[] {
  const [old, now] = [linesOf(before), linesOf(after)];
  const [head, tail] = sharedEnds(old, now);
  const [removed, added] = [old.slice(head, old.length - tail), now.slice(head, now.length - tail)];
  const middle = diffArrays(removed, added, { timeout: deadline - Date.now() })?.map(
    (part): Hunk => ({ change: part.added ? "added" : part.removed ? "removed" : "same", lines: part.value }),
  );
  const hunks: Hunk[] = [
    { change: "same", lines: old.slice(0, head) },
    ...(middle ?? [
      { change: "removed", lines: removed },
      { change: "added", lines: added },
    ]),
    { change: "same", lines: old.slice(old.length - tail) },
  ];
  return hunks.filter(({ lines }) => lines.length > 0);
}

/** How many items two sequences share at their start, and how many more at their end. */
function sharedEnds(a: ArrayLike<string>, b: ArrayLike<string>): [head: number, tail: number] {
  const shortest = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < shortest && a[head] === b[head]) head++;
  while (head + tail < shortest && a[a.length - 1 - tail] === b[b.length - 1 - tail]) tail++;
  return [head, tail];
}

function Unchanged({ amount, draw }: { amount: string; draw(): ComponentChild }): VNode {
  const [drawn, setDrawn] = useState<ComponentChild>();
  if (drawn) return <>{drawn}</>;
  return (
    <Button class="unchanged" onPress={() => setDrawn(draw())}>
      Show {amount}
    </Button>
  );
}

/** Moves a cut outwards to a word's edge, since a look-alike letter is told by the word around it. */
function wordEdge(text: string, cut: number, step: 1 | -1): number {
  const outside = (at: number): string => text[step < 0 ? at - 1 : at] ?? " ";
  let at = cut;
  while (Math.abs(at - cut) < CONTEXT_CHARACTERS && !BETWEEN_WORDS.test(outside(at))) at += step;
  return (text.codePointAt(at - 1) ?? 0) > 0xffff ? at + step : at;
}

/** Unchanged text. If it is long, only the end that is next to the change shows at first. */
function drawContext(text: string, kept: "start" | "end", budget: RenderBudget): ComponentChild {
  const whole = (part: string): VNode => drawText(part, { left: UNCHANGED_VIEW });
  budget.left -= Math.min(text.length, CONTEXT_CHARACTERS * 3);
  if (text.length <= CONTEXT_CHARACTERS * 3) return text && whole(text);
  const cut =
    kept === "start"
      ? wordEdge(text, CONTEXT_CHARACTERS, 1)
      : wordEdge(text, text.length - CONTEXT_CHARACTERS, -1);
  const [first, last] = [text.slice(0, cut), text.slice(cut)];
  const skip = (part: string): VNode => (
    <Unchanged amount={counted(part.length, "unchanged character")} draw={() => whole(part)} />
  );
  return kept === "start" ? [whole(first), skip(last)] : [skip(first), whole(last)];
}

/** A changed line, with the part that differs from `twin` picked out. */
function drawChanged(text: string, twin: string | undefined, budget: RenderBudget): ComponentChild {
  const draw = (part: string): VNode =>
    spend(budget, Math.max(budget.left, SHORTEST_CHANGE), (share) => drawText(part, share));
  // The parts of a right-to-left sentence would change places.
  const isSentence = text.length < SHORTEST_CHANGE && RIGHT_TO_LEFT.test(text);
  if (twin === undefined || isSentence) return draw(text);
  const [head, tail] = sharedEnds(text, twin);
  const [start, end] = [wordEdge(text, head, -1), wordEdge(text, text.length - tail, 1)];
  if (start === 0 && end === text.length) return draw(text);
  return [
    drawContext(text.slice(0, start), "end", budget),
    text !== twin ? <mark>{draw(text.slice(start, end))}</mark> : draw(text.slice(start, end)),
    drawContext(text.slice(end), "start", budget),
  ];
}

/** `twins` are the lines that these replace, or that replace these. */
function drawLines(
  { change, lines }: Hunk,
  twins: string[],
  namesEndings: boolean,
  budget: RenderBudget,
): ComponentChild {
  const Line = TAGS[change];
  const draw: Pieces["draw"] = (at, room) => {
    const [line, twin] = [lines[at] ?? "", twins[at]];
    const [text, ending] = [withoutEnding(line), endingOf(line)];
    const showsEnding = change !== "same" && (namesEndings || (twin && endingOf(twin) !== ending));
    room.left -= LINE_COST;
    const drawn = (
      <Line class="diff-line">
        <span aria-hidden="true">{SIGNS[change]}</span>
        <span>
          {change === "same"
            ? drawContext(text, "start", room)
            : drawChanged(text, twin && withoutEnding(twin), room)}
          {showsEnding && ending && <span class="mark">{ending === "\n" ? "LF" : "CRLF"}</span>}
        </span>
      </Line>
    );
    return [drawn, at + 1];
  };
  return drawFolded(
    { unit: change === "same" ? "line" : `${change} line`, length: lines.length, draw },
    budget,
  );
}

function drawSame(lines: string[], isFirst: boolean, isLast: boolean, budget: RenderBudget): ComponentChild {
  const draw = (part: string[], room: RenderBudget): ComponentChild =>
    drawLines({ change: "same", lines: part }, [], false, room);
  const context = (part: string[]): ComponentChild =>
    spend(budget, UNCHANGED_VIEW, (room) => draw(part, room));
  const [start, end] = [isFirst ? 0 : CONTEXT_LINES, lines.length - (isLast ? 0 : CONTEXT_LINES)];
  if (end - start <= CONTEXT_LINES) return context(lines);
  return [
    context(lines.slice(0, start)),
    <Unchanged
      key="skipped"
      amount={counted(end - start, "unchanged line")}
      draw={() => draw(lines.slice(start, end), { left: UNCHANGED_VIEW })}
    />,
    context(lines.slice(end)),
  ];
}

export function drawDiff(
  before: string,
  after: string,
  deadline: number,
  budget: RenderBudget,
): ComponentChild {
  const hunks = hunksOf(before, after, deadline);
  const namesEndings = new Set(`${before} ${after}`.match(/\r?\n/g)).size > 1;
  const draw: Pieces["draw"] = (at, room) => {
    const hunk = hunks[at] as Hunk;
    const isLast = at === hunks.length - 1;
    if (hunk.change === "same") return [drawSame(hunk.lines, at === 0, isLast, room), at + 1];
    const other = hunks[hunk.change === "removed" ? at + 1 : at - 1];
    const twins = other && other.change !== "same" ? other.lines : [];
    // A part of the room that is left, so that a long removal cannot fold away what is added.
    const share = Math.max(Math.floor(room.left / (isLast ? 1 : 3)), SHORTEST_CHANGE);
    return [spend(room, share, (own) => drawLines(hunk, twins, namesEndings, own)), at + 1];
  };
  return drawFolded({ unit: "part", length: hunks.length, draw }, budget);
}
