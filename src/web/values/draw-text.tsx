import type { ComponentChild, VNode } from "preact";
import { codePointLabel, RIGHT_TO_LEFT, type Suspect, suspectsIn } from "../../visible.js";
import { inReadingOrder } from "./direction.js";
import { drawFolded, LINE_COST, type Pieces, type RenderBudget } from "./fold.js";

const MARK_COST = 20;
/** Browsers are slow to lay out changes of direction. */
const RIGHT_TO_LEFT_COST = 3;
const LONGEST_PIECE = 2000;
const LONGEST_SPELLED_RUN = 8;
const WHITESPACE: Record<string, { symbol: string; name: string }> = {
  "\n": { symbol: "↵", name: "line break" },
  "\r\n": { symbol: "↵", name: "Windows line break" },
  "\t": { symbol: "→", name: "tab" },
};
const ALPHABETS = Object.entries({
  Cyrillic: /^\p{sc=Cyrl}+$/u,
  Greek: /^\p{sc=Grek}+$/u,
  Armenian: /^\p{sc=Armn}+$/u,
  Latin: /^[a-zA-Z]+$/,
});

type DrawPlain = (text: string) => ComponentChild;

function mark(character: string, count: number): VNode {
  const whitespace = WHITESPACE[character];
  const label = codePointLabel(character);
  const times = count > 1 ? ` ×${count.toLocaleString("en")}` : "";
  const name = (whitespace?.name ?? `hidden character ${label}`) + times;
  return (
    <>
      <span class={whitespace ? "mark" : "mark mark-hidden"} role="img" aria-label={name} title={name}>
        {(whitespace?.symbol ?? label) + times}
      </span>
      {character.endsWith("\n") && "\n"}
    </>
  );
}

function lookAlike(letters: string): VNode {
  const codes = [...letters].map(codePointLabel);
  const alphabet = ALPHABETS.find(([, pattern]) => pattern.test(letters))?.[0];
  return (
    <span class="look-alike" data-label={alphabet ?? codes[0]} title={`Look-alike: ${codes.join(" ")}`}>
      {letters}
    </span>
  );
}

function textPieces(text: string, drawPlain: DrawPlain): Pieces {
  const suspects = new Map<number, Suspect>(suspectsIn(text).map((found) => [found.index, found]));

  const drawHidden: Pieces["draw"] = (at, budget) => {
    const character = text.startsWith("\r\n", at) ? "\r\n" : (suspects.get(at)?.text ?? "");
    let run = 1;
    while (text.startsWith(character, at + run * character.length)) run++;
    const count = run > LONGEST_SPELLED_RUN ? run : 1;
    budget.left -= character.endsWith("\n") ? LINE_COST : MARK_COST;
    return [mark(character, count), at + count * character.length];
  };

  const drawLookAlikes: Pieces["draw"] = (at, budget) => {
    let end = at;
    for (let next = suspects.get(end); next?.kind === "look-alike"; next = suspects.get(end))
      end += next.text.length;
    budget.left -= MARK_COST + end - at;
    return [lookAlike(text.slice(at, end)), end];
  };

  const drawOrdinary: Pieces["draw"] = (at, budget) => {
    // A right-to-left sentence is not cut short for the budget, since its parts would change places.
    const limit = Math.min(text.length, at + LONGEST_PIECE);
    let end = at + 1;
    while (end < limit && !suspects.has(end)) end++;
    const turns = RIGHT_TO_LEFT.test(text.slice(at, end));
    if (!turns) end = Math.min(end, at + budget.left);
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end++;
    budget.left -= (end - at) * (turns ? RIGHT_TO_LEFT_COST : 1);
    const isWholeLine = /[\n\t]/.test(text[at - 1] ?? "\n") && /[\r\n]/.test(text[end] ?? "\n");
    return [inReadingOrder(text.slice(at, end), isWholeLine, drawPlain), end];
  };

  const drawers = { hidden: drawHidden, "look-alike": drawLookAlikes, ordinary: drawOrdinary };
  return {
    unit: "character",
    length: text.length,
    draw: (at, budget) => drawers[suspects.get(at)?.kind ?? "ordinary"](at, budget),
  };
}

/** Untrusted text. Hidden characters and look-alike letters get marks that no literal text can draw. */
export function drawText(text: string, budget: RenderBudget, drawPlain: DrawPlain = String): VNode {
  return <span class="text">{drawFolded(textPieces(text, drawPlain), budget)}</span>;
}
