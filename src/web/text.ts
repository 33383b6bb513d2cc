import { codePointLabel, HIDDEN_CHARACTER } from "../visible.js";
import { el } from "./dom.js";
import { drawFolded, LINE_COST, type Pieces, type RenderBudget } from "./fold.js";

const MARK_COST = 20;
/** Browsers are slow to lay out changes of direction. */
const PHRASE_COST = 80;
const LONGEST_PIECE = 2000;
const LONGEST_SPELLED_RUN = 8;
const WHITESPACE: Record<string, { symbol: string; name: string }> = {
  "\n": { symbol: "↵", name: "line break" },
  "\t": { symbol: "→", name: "tab" },
};
const RTL_WORD = String.raw`(?:(?=\p{L})[\p{scx=Hebr}\p{scx=Arab}\p{scx=Syrc}\p{scx=Thaa}\p{scx=Nkoo}\p{scx=Adlm}]\p{M}*)+`;
const RTL_PHRASE = new RegExp(`${RTL_WORD}(?: ${RTL_WORD})*`, "u");

/**
 * Untrusted text, in the order in which it is stored. Hidden characters become boxed marks, which no
 * literal text can draw. Right-to-left words read normally, but cannot move the digits and signs near them.
 */
export function visibleText(text: string, budget: RenderBudget = { left: 1000 }): HTMLElement {
  const container = el("span", { class: "text" });
  drawFolded(container, textPieces(text), budget);
  return container;
}

function textPieces(text: string): Pieces {
  let position = 0;

  function nextMark(character: string, budget: RenderBudget): Node {
    let run = 1;
    while (text.startsWith(character, position + run * character.length)) run++;
    const count = run > LONGEST_SPELLED_RUN ? run : 1;
    position += count * character.length;
    budget.left -= character === "\n" ? LINE_COST : MARK_COST;
    return mark(character, count);
  }

  function nextPlain(plain: string, budget: RenderBudget): Node {
    const phrase = RTL_PHRASE.exec(plain);
    const isPhrase = phrase?.index === 0;
    const piece = isPhrase ? phrase[0] : plain.slice(0, phrase?.index);
    position += piece.length;
    budget.left -= piece.length + (isPhrase ? PHRASE_COST : 0);
    return isPhrase ? el("bdi", { dir: "rtl" }, piece) : new Text(piece);
  }

  return {
    unit: "character",
    remaining: () => text.length - position,
    next(budget) {
      const ahead = wholeCharacters(text, position, Math.min(budget.left, LONGEST_PIECE));
      const hiddenAt = ahead.search(HIDDEN_CHARACTER);
      if (hiddenAt === 0) return nextMark(wholeCharacters(text, position, 1), budget);
      return nextPlain(hiddenAt < 0 ? ahead : ahead.slice(0, hiddenAt), budget);
    },
  };
}

/** A slice that does not end in the middle of a surrogate pair. */
function wholeCharacters(text: string, start: number, length: number): string {
  const end = start + length;
  return text.slice(start, (text.codePointAt(end - 1) ?? 0) > 0xffff ? end + 1 : end);
}

function mark(character: string, count: number): Node {
  const whitespace = WHITESPACE[character];
  const label = codePointLabel(character);
  const times = count > 1 ? ` ×${count.toLocaleString("en")}` : "";
  const name = (whitespace?.name ?? `hidden character ${label}`) + times;
  const box = el(
    "span",
    { class: whitespace ? "mark" : "mark mark-hidden", role: "img", "aria-label": name, title: name },
    (whitespace?.symbol ?? label) + times,
  );
  const drawn = new DocumentFragment();
  drawn.append(box);
  if (character === "\n") drawn.append("\n");
  return drawn;
}
