// Points Playwright at elements, by an attribute that lasts for one action or screenshot.
import type { Mark } from "../page-calls.js";
import { childrenOf, elementsIn, isField, type Memory, maskOf } from "./elements.js";

export function unmark(mark: Mark): void {
  for (const element of elementsIn(document)) element.removeAttribute(mark);
}

/** Text is gathered by block, since a page may split one secret over several inline elements. */
export function textBlocks(): Map<Element, string> {
  const blocks = new Map<Element, string>();
  function visit(node: Node, block: Element): void {
    if (node instanceof Text) blocks.set(block, (blocks.get(block) ?? "") + node.data);
    if (!(node instanceof Element) || node.matches("head, script, style")) return;
    if (isField(node))
      blocks.set(node, [node.value, node.getAttribute("placeholder"), node.textContent].join("\n"));
    else {
      const isInline = /^(inline|contents)/.test(getComputedStyle(node).display);
      for (const child of childrenOf(node)) visit(child, isInline ? block : node);
    }
  }
  visit(document.documentElement, document.documentElement);
  return blocks;
}

export function cover(memory: Memory, blocks: Element[], mark: Mark): number {
  const masked = elementsIn(document).filter((element) => maskOf(element, memory));
  const bare = [...blocks, ...masked].filter((element) => !element.hasAttribute(mark));
  for (const element of bare) element.setAttribute(mark, "");
  return bare.length;
}
