import type { Reading } from "../page-calls.js";
import { brief, childrenOf, describe, isField, type Memory, roleOf, shownValue } from "./elements.js";
import { isVisible, newSight, type Sight } from "./visibility.js";

/** A reference names one element in one state. When the state changes, the element gets a new one. */
function elementLine(element: HTMLElement, memory: Memory, sight: Sight): string {
  const { claim, state } = describe(element, memory, sight);
  let ref = memory.latest.get(element) ?? "";
  if (memory.refs.get(ref)?.state !== state) {
    ref = `${memory.prefix}-${memory.refs.size + 1}`;
    memory.refs.set(ref, { element, state });
    memory.latest.set(element, ref);
  }
  const value = isField(element) && claim.role !== "button" ? shownValue(element, memory) : undefined;
  const options =
    element instanceof HTMLSelectElement
      ? [...element.options].filter(({ hidden }) => !hidden).map(({ label }) => brief(label))
      : undefined;
  return JSON.stringify({ ref, ...claim, url: undefined, value, options });
}

export function read(memory: Memory): Reading {
  const sight = newSight();
  const parts: string[] = [];
  let hidden = 0;

  function visit(node: Node): void {
    if (node instanceof Comment && node.data.trim()) hidden++;
    if (node instanceof Text) {
      if (!node.data.trim()) parts.push(" ");
      else if (isVisible(node, sight)) parts.push(node.data.replace(/[^\S\n]+/g, " "));
      else hidden++;
    }
    if (node instanceof Element && node.matches("head, script, style")) return;
    if (node instanceof HTMLElement && roleOf(node) && isVisible(node, sight)) {
      parts.push(`\n${elementLine(node, memory, sight)}\n`);
      if (isField(node) || memory.masks.has(node)) return;
    }
    const display = node instanceof Element ? getComputedStyle(node).display : "inline";
    const inline = /^(inline|contents|none)/.test(display) && !(node instanceof HTMLBRElement);
    const gap = inline ? "" : display === "table-cell" ? "\t" : "\n";
    parts.push(gap);
    for (const child of childrenOf(node)) visit(child);
    parts.push(gap);
  }

  visit(document);
  const lines = parts.join("").split("\n");
  const text = lines.map((line) => line.trim()).filter(Boolean);
  const heldBack = memory.heldBack === true;
  memory.heldBack = false;
  return { url: location.href, text: text.join("\n"), hidden, heldBack };
}
