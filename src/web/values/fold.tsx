import type { ComponentChild, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button, counted } from "../ui/parts.js";

/** How much may still be drawn, in characters. A line or an element counts as several. */
export interface RenderBudget {
  left: number;
}

/** Content that is drawn a piece at a time. */
export interface Pieces {
  unit: string;
  length: number;
  /** Draws the piece that starts at `at`, and charges the budget for it. */
  draw(at: number, budget: RenderBudget): [drawn: ComponentChild, end: number];
}

interface Part {
  drawn: ComponentChild[];
  end: number;
}

export const LINE_COST = 40;
const FIRST_UNFOLD = 50_000;
const LARGEST_UNFOLD = 200_000;

function drawPart(pieces: Pieces, start: number, budget: RenderBudget): Part {
  const part: Part = { drawn: [], end: start };
  while (part.end < pieces.length && budget.left > 0) {
    const [drawn, end] = pieces.draw(part.end, budget);
    part.drawn.push(drawn);
    part.end = end;
  }
  return part;
}

function Rest({ pieces, start }: { pieces: Pieces; start: number }): VNode {
  const [parts, setParts] = useState<Part[]>([]);
  const newest = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => newest.current?.focus({ preventScroll: true }), [parts]);
  const end = parts.at(-1)?.end ?? start;
  const left = Math.min(FIRST_UNFOLD * 2 ** parts.length, LARGEST_UNFOLD);
  return (
    <>
      {parts.map((part) => (
        // A block of its own, so that the browser need not lay the earlier parts out again.
        <div key={part.end} class="unfolded" tabIndex={-1} ref={part.end === end ? newest : null}>
          {part.drawn}
        </div>
      ))}
      {end < pieces.length && (
        <Button class="fold" onPress={() => setParts([...parts, drawPart(pieces, end, { left })])}>
          Show more: {counted(pieces.length - end, pieces.unit)} folded
        </Button>
      )}
    </>
  );
}

/** Draws what the budget allows, then a button that says how much is left and draws more. */
export function drawFolded(pieces: Pieces, budget: RenderBudget): ComponentChild[] {
  const { drawn, end } = drawPart(pieces, 0, budget);
  return end < pieces.length ? [...drawn, <Rest key="rest" pieces={pieces} start={end} />] : drawn;
}

/** Lets `draw` use `room`, and charges `parent` for what it did use. */
export function spend<Drawn>(
  parent: RenderBudget,
  room: number,
  draw: (share: RenderBudget) => Drawn,
): Drawn {
  const share = { left: room };
  const drawn = draw(share);
  parent.left -= room - share.left;
  return drawn;
}
