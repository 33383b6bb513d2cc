import type { Claim } from "../page-calls.js";
import { isVisible, type Sight } from "./visibility.js";

export type Field = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

/** Kept for each document, where the page's own scripts cannot reach. */
export interface Memory {
  prefix: string;
  refs: Map<string, { element: HTMLElement; state: string }>;
  latest: WeakMap<Element, string>;
  /** What stands in place of a value that is never read. */
  masks: WeakMap<Element, string>;
  /** Elements whose script was seen to submit a form. */
  submitters: WeakMap<Element, HTMLFormElement>;
  /** The element of the last action that was not a submit. */
  acting?: HTMLElement | undefined;
  heldBack?: boolean;
}

export function isField(element: unknown): element is Field {
  return [HTMLInputElement, HTMLTextAreaElement, HTMLSelectElement].some((kind) => element instanceof kind);
}

/** The children as they are drawn. A form's fields can shadow its properties, so the prototype is asked. */
export function childrenOf(node: Node): Node[] {
  if (node instanceof HTMLSlotElement && node.assignedNodes().length > 0) return node.assignedNodes();
  const shadow = node instanceof Element && Reflect.get(Element.prototype, "shadowRoot", node);
  return [...Reflect.get(Node.prototype, "childNodes", shadow || node)];
}

function visibleText(node: Node, sight: Sight): string {
  if (node instanceof Text) return !node.data.trim() || isVisible(node, sight) ? node.data : "";
  return isField(node) ? "" : childrenOf(node).reduce((text, child) => text + visibleText(child, sight), "");
}

export function brief(text: string, most = 120): string {
  const line = text.replace(/\s+/g, " ").trim();
  return line.length > most ? `${line.slice(0, most).toWellFormed()}… (${line.length - most} more)` : line;
}

export function roleOf(element: HTMLElement): string | undefined {
  if (element instanceof HTMLInputElement) {
    if (/^(submit|image|button|reset)$/.test(element.type)) return "button";
    return /^(checkbox|radio|file|password)$/.test(element.type) ? element.type : "textbox";
  }
  if (element instanceof HTMLSelectElement) return "select";
  if (element.matches("textarea, [contenteditable]:read-write")) return "textbox";
  if (element.matches("a[href]")) return "link";
  if (element.matches("button, summary, [onclick]")) return "button";
  return /^(button|link|checkbox|radio|tab|menuitem|option|switch)$/.exec(element.role ?? "")?.[0];
}

/** What a person sees comes first. Attributes name only an element that shows no text. */
function labelOf(element: HTMLElement, sight: Sight): string {
  const sources = isField(element) ? [...(element.labels ?? [])] : element.isContentEditable ? [] : [element];
  const candidates = [
    element instanceof HTMLInputElement && roleOf(element) === "button" ? element.value : "",
    sources.map((source) => visibleText(source, sight)).join(" "),
    ...["placeholder", "aria-label", "title", "name"].map((name) => element.getAttribute(name) ?? ""),
    element.querySelector("img")?.alt ?? "",
  ];
  return brief(candidates.find((text) => text.trim()) ?? "");
}

export function shownValue(field: Field, memory: Memory): string {
  // A "show password" button changes the type, so the mask is remembered.
  if (field.type === "password" && !memory.masks.has(field)) memory.masks.set(field, "(password)");
  const mask = memory.masks.get(field);
  if (mask) return mask;
  if (field instanceof HTMLSelectElement)
    return [...field.selectedOptions].map(({ label }) => label).join(", ");
  if (field instanceof HTMLInputElement) {
    if (field.files) return [...field.files].map(({ name }) => name).join(", ");
    if (/^(checkbox|radio)$/.test(field.type)) return field.checked ? "checked" : "unchecked";
  }
  return brief(field.value, 2000);
}

/** The form that a click on `element` submits, and the button that does it, if it is not a script. */
export function submission(
  element: HTMLElement,
  memory: Memory,
): { form: HTMLFormElement; button?: HTMLButtonElement } | undefined {
  const control = element.closest("button, input") ?? element.closest("label")?.control;
  const button = control as HTMLButtonElement | null | undefined;
  if (button?.form && /^(submit|image)$/.test(button.type)) return { form: button.form, button };
  const form = memory.submitters.get(element);
  return form && { form };
}

/** `state` also covers the values that are not shown. It never leaves the page. */
export function describe(
  element: HTMLElement,
  memory: Memory,
  sight: Sight,
): { claim: Claim; state: string } {
  const claim: Claim = { url: location.href, role: roleOf(element) ?? "", label: labelOf(element, sight) };
  const unseen: unknown[] = [element.getAttribute("name"), (element as HTMLInputElement).checked];
  const { form, button } = submission(element, memory) ?? {};
  if (form) {
    const own = <Key extends "action" | "method" | "elements">(key: Key): HTMLFormElement[Key] =>
      Reflect.get(HTMLFormElement.prototype, key, form);
    const action = button?.hasAttribute("formaction") ? button.formAction : own("action");
    const fields = [...own("elements")].filter(isField).filter((field) => roleOf(field) !== "button");
    claim.target = action;
    claim.fields = fields.map((field) => {
      const value = isVisible(field, sight) ? shownValue(field, memory) : "(hidden)";
      return `${brief(field.name || labelOf(field, sight), 40)}=${value}`;
    });
    unseen.push(button?.formMethod || own("method"), button?.value);
    for (const field of fields as HTMLInputElement[]) {
      const files = [...(field.files ?? [])].map(({ size, lastModified }) => [size, lastModified]);
      unseen.push([field.name, field.value, field.checked, field.disabled, files]);
    }
  } else if (element instanceof HTMLAnchorElement && element.href) claim.target = element.href;
  return { claim, state: JSON.stringify([claim, unseen]) };
}
