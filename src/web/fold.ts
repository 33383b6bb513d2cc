import { button, counted, el } from "./dom.js";

/** How much may still be drawn, in characters. A line or an element counts as several. */
export interface RenderBudget {
  left: number;
}

/** Content that is drawn a piece at a time. */
export interface Pieces {
  unit: string;
  remaining(): number;
  /** Draws the next piece and charges the budget for it. */
  next(budget: RenderBudget): Node;
}

export const LINE_COST = 40;
const FIRST_UNFOLD = 50_000;
const LARGEST_UNFOLD = 200_000;

/** Draws what the budget allows, then a button that says how much is left and draws more. */
export function drawFolded(container: HTMLElement, pieces: Pieces, budget: RenderBudget): void {
  const drawInto = (target: HTMLElement, allowed: RenderBudget): void => {
    while (pieces.remaining() > 0 && allowed.left > 0) target.append(pieces.next(allowed));
  };
  drawInto(container, budget);
  if (pieces.remaining() === 0) return;

  const label = (): string => `Show more: ${counted(pieces.remaining(), pieces.unit)} folded`;
  let step = FIRST_UNFOLD;
  const unfold = (): void => {
    // A block of its own, so that the browser need not lay the earlier parts out again.
    const part = el("div", { class: "unfolded", tabindex: "-1" });
    drawInto(part, { left: step });
    step = Math.min(step * 2, LARGEST_UNFOLD);
    more.before(part);
    more.textContent = label();
    if (pieces.remaining() === 0) more.remove();
    part.focus({ preventScroll: true });
  };
  const more = button("fold", unfold, label());
  container.append(more);
}
