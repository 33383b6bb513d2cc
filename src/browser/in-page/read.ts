import type { AriaControl, Reading, Snapshot } from "../page-calls.js";
import {
  brief,
  childrenOf,
  controlValue,
  describe,
  elementsIn,
  isField,
  type Memory,
  roleOf,
  surfaceOf,
} from "./elements.js";
import { isVisible, newSight, type Sight } from "./visibility.js";

const boxKey = ({ x, y, width, height }: AriaControl["box"]): string =>
  [x, y, width, height].map(Math.round).join();

/** Playwright gives no ref to a control without a size, so its box is what leads to the element. */
export function adopt(memory: Memory, { controls, roles }: Snapshot): boolean {
  let isCurrent = true;
  const waiting = new Map<string, AriaControl[]>();
  for (const control of controls) {
    const key = boxKey(control.box);
    waiting.set(key, [...(waiting.get(key) ?? []), control]);
  }
  for (const element of elementsIn(document)) {
    const isNative = element.matches("a[href], area[href], button, input, select, textarea");
    if (
      !(isNative || element.role?.split(" ").some((role) => roles.includes(role))) ||
      element.closest("[aria-hidden=true]")
    )
      continue;
    if (!element.checkVisibility({ visibilityProperty: true })) continue;
    const here = waiting.get(boxKey(element.getBoundingClientRect())) ?? [];
    const named = here.findIndex(({ role }) => element.role?.split(" ").includes(role));
    const [control] = named >= 0 || isNative ? here.splice(Math.max(named, 0), 1) : [];
    if (control) memory.aria.set(element, control);
    else if (!memory.aria.has(element) && !memory.unpaired.has(element)) {
      memory.unpaired.add(element);
      isCurrent = false;
    }
  }
  return isCurrent && [...waiting.values()].flat().every(({ box }) => box.width * box.height === 0);
}

function statesOf(element: Element, role: string, memory: Memory): AriaControl["states"] {
  const states = { ...memory.aria.get(element)?.states };
  if (/checkbox|radio|switch/.test(role)) states.checked ??= element.matches(":checked");
  if (role === "switch" && element.ariaChecked) states.checked = element.ariaChecked === "true";
  if (element.matches(":disabled")) states.disabled = true;
  return states;
}

/** A reference names one element in one state. When the state changes, the element gets a new one. */
function elementLine(element: HTMLElement, memory: Memory, sight: Sight): string {
  const { claim, state } = describe(element, memory, sight);
  let ref = memory.latest.get(element) ?? "";
  if (memory.refs.get(ref)?.state !== state) {
    ref = `${memory.prefix}-${memory.refs.size + 1}`;
    memory.refs.set(ref, { element, state });
    memory.latest.set(element, ref);
  }
  const value = controlValue(element, memory, sight);
  const options =
    element instanceof HTMLSelectElement
      ? [...element.options].filter(({ hidden }) => !hidden).map(({ label }) => brief(label))
      : undefined;
  const states = statesOf(element, claim.role, memory);
  return JSON.stringify({ ref, ...claim, url: undefined, value, options, ...states });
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
    const role = node instanceof Element && roleOf(node, memory);
    if (role && surfaceOf(node, role, sight)) {
      // An icon is an SVG element, which has all that is used of an HTML one.
      parts.push(`\n${elementLine(node as HTMLElement, memory, sight)}\n`);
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
  return { url: location.href, text: text.join("\n"), hidden };
}
