import type { AriaControl, Claim, Mark } from "../page-calls.js";
import { isVisible, parentOf, type Sight } from "./visibility.js";

export type Field = HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement;

/** Kept for each document, where the page's own scripts cannot reach. */
export interface Memory {
  prefix: string;
  refs: Map<string, { element: HTMLElement; state: string }>;
  latest: WeakMap<Element, string>;
  /** What the latest snapshot says of each control. */
  aria: WeakMap<Element, AriaControl>;
  /** Controls that a snapshot has left out, and so that are not worth another. */
  unpaired: WeakSet<Element>;
  /** What stands in place of a value that is never read. */
  masks: WeakMap<Element, string>;
  /** The plain text that the model last typed in each field. */
  typed: WeakMap<Element, string>;
  /** The action whose input is on its way. */
  armed?: { mark: Mark; check: ((event: Event) => boolean) | undefined; stopped: boolean } | undefined;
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

/** Every element under `node`, in the order that it is drawn. */
export function elementsIn(node: Node, found: Element[] = []): Element[] {
  for (const child of childrenOf(node)) {
    if (!(child instanceof Element)) continue;
    found.push(child);
    elementsIn(child, found);
  }
  return found;
}

function visibleText(node: Node, sight: Sight): string {
  if (node instanceof Text) return !node.data.trim() || isVisible(node, sight) ? node.data : "";
  return isField(node) ? "" : childrenOf(node).reduce((text, child) => text + visibleText(child, sight), "");
}

export function brief(text: string, most = 120): string {
  const line = text.replace(/\s+/g, " ").trim();
  return line.length > most ? `${line.slice(0, most).toWellFormed()}… (${line.length - most} more)` : line;
}

export const isButton = (field: Field): boolean => /^(submit|image|button|reset)$/.test(field.type);

/** Pages make a `div` or an icon clickable without telling the accessibility tree. */
function looksClickable(element: Element): boolean {
  if (element.matches("summary, [onclick]")) return true;
  const parent = parentOf(element);
  const points = (each: Element): boolean => getComputedStyle(each).cursor === "pointer";
  if (!parent || !points(element) || points(parent) || element.closest("label")?.control) return false;
  return !element.querySelector("input, [role=combobox], [role=slider]");
}

/** The snapshot's role, except where the tools treat an element differently or the snapshot has none. */
export function roleOf(element: Element, memory: Memory): string | undefined {
  if (element instanceof HTMLSelectElement) return "select";
  const type = element instanceof HTMLInputElement ? element.type : "";
  if (type === "password" || type === "file") return type;
  const role = memory.aria.get(element)?.role;
  if (role) return role;
  // A list may open after the snapshot. As a "button", its item would seem changed by the time of the click.
  if (element.matches("[role=option], [role^=menuitem]") && looksClickable(element))
    return element.role ?? "";
  if (type === "checkbox" || type === "radio") return type;
  if (element.matches("[contenteditable]:read-write")) return "textbox";
  return !isField(element) && looksClickable(element) ? "button" : undefined;
}

/** The nearest ancestors, which a widget draws itself with. */
export function wrappersOf(element: Element, depth = 3): Element[] {
  const parent = parentOf(element);
  return parent && depth > 0 && !parent.matches("body, form")
    ? [parent, ...wrappersOf(parent, depth - 1)]
    : [];
}

/** What a person sees of a control: itself, or the label or wrapper that is drawn in place of its input. */
export function surfaceOf(element: Element, role: string, sight: Sight): Element | undefined {
  if (isVisible(element, sight)) return element;
  // The parts of an empty date field are transparent until they get the focus.
  if (role === "spinbutton" && !isField(element) && element.checkVisibility()) {
    return wrappersOf(element, 4).find((wrapper) => isVisible(wrapper, sight));
  }
  if (!isField(element) || element.ariaHidden === "true") return undefined;
  if (!/^(checkbox|radio|switch|slider|combobox|select|file)$/.test(role)) return undefined;
  const isDrawn = element.checkVisibility({ visibilityProperty: true });
  const wrappers = isDrawn || role === "file" ? wrappersOf(element) : [];
  const labels = [...(element.labels ?? [])];
  const surfaces = /^(slider|combobox|select)$/.test(role) ? wrappers : [...labels, ...wrappers];
  return surfaces.find((surface) => isVisible(surface, sight));
}

const NAMED_BY_OTHERS = /^(textbox|searchbox|combobox|spinbutton|slider)$/;

/** What a person sees comes first. The accessible name is only for an element that shows no text. */
function labelOf(element: HTMLElement, memory: Memory, sight: Sight): string {
  const textOf = (sources: Iterable<Element> | null | undefined): string =>
    [...(sources ?? [])].map((source) => visibleText(source, sight)).join(" ");
  const namers = (element.ariaLabelledByElements ?? []).filter((namer) => namer !== element);
  const labels = [...((element as HTMLInputElement).labels ?? [])];
  // An accessible name takes in the values of the fields that it is made from.
  const takesInSecret = [element, ...namers, ...labels]
    .flatMap((source) => [source, ...elementsIn(source)])
    .some(
      (part) => (part !== element || element.ariaLabelledByElements?.includes(part)) && maskOf(part, memory),
    );
  const candidates = [
    isField(element) && isButton(element) ? element.value : "",
    NAMED_BY_OTHERS.test(roleOf(element, memory) ?? "") ? "" : textOf([element]),
    textOf(labels),
    textOf(namers),
    // Every file field is called "Choose File".
    takesInSecret || element.matches("input[type=file]") ? "" : memory.aria.get(element)?.name,
    ...["placeholder", "aria-label", "title", "name"].map((name) => element.getAttribute(name)),
    element.querySelector("img")?.alt,
  ];
  return brief(candidates.find((text) => text?.trim()) ?? "");
}

export function maskOf(element: Element, memory: Memory): string | undefined {
  // A "show password" button changes the type, so the mask is remembered.
  const isPassword = element instanceof HTMLInputElement && element.type === "password";
  if (isPassword && !memory.masks.has(element)) memory.masks.set(element, "(password)");
  // Undo can bring a secret back, so the mask lifts only while the field holds what the model typed over it.
  const text = isField(element) ? element.value : element.textContent;
  return !isPassword && memory.typed.get(element) === text ? undefined : memory.masks.get(element);
}

/** The value in a control's line. A text field that nobody can see has none. */
export function controlValue(element: Element, memory: Memory, sight: Sight): string | undefined {
  const role = roleOf(element, memory) ?? "";
  if (isField(element)) {
    // A switch that cancels its input's clicks keeps its state in ARIA alone.
    if (role === "switch" && element.ariaChecked) return undefined;
    const isUnseen = role === "combobox" && !isVisible(element, sight);
    return isButton(element) || isUnseen ? undefined : shownValue(element, memory);
  }
  if (!NAMED_BY_OTHERS.test(role)) return undefined;
  if (role === "slider") return brief(element.ariaValueNow ?? "");
  return maskOf(element, memory) ?? brief(visibleText(element, sight), 2000);
}

function shownValue(field: Field, memory: Memory): string {
  const mask = maskOf(field, memory);
  if (mask) return mask;
  if (field instanceof HTMLSelectElement)
    return [...field.selectedOptions].map(({ label }) => label).join(", ");
  if (field instanceof HTMLInputElement) {
    if (field.files) return [...field.files].map(({ name }) => name).join(", ");
    if (/^(checkbox|radio)$/.test(field.type)) return field.checked ? "checked" : "unchecked";
  }
  return brief(field.value, 2000);
}

/** The form that a click on `element` submits, and the button that does it. */
export function submission(
  element: HTMLElement,
): { form: HTMLFormElement; button: HTMLButtonElement } | undefined {
  const control = element.closest("button, input") ?? element.closest("label")?.control;
  const button = control as HTMLButtonElement | null | undefined;
  return button?.form && /^(submit|image)$/.test(button.type) ? { form: button.form, button } : undefined;
}

/** `state` also covers the values that are not shown. It never leaves the page. */
export function describe(
  element: HTMLElement,
  memory: Memory,
  sight: Sight,
): { claim: Claim; state: string } {
  const role = roleOf(element, memory) ?? "";
  const claim: Claim = { url: location.href, role, label: labelOf(element, memory, sight) };
  const checked = [(element as HTMLInputElement).checked, element.ariaChecked];
  const unseen: unknown[] = [element.getAttribute("name"), checked];
  const { form, button } = submission(element) ?? {};
  if (form) {
    const own = <Key extends "action" | "method" | "elements">(key: Key): HTMLFormElement[Key] =>
      Reflect.get(HTMLFormElement.prototype, key, form);
    const action = button?.hasAttribute("formaction") ? button.formAction : own("action");
    const fields = [...own("elements")].filter(isField).filter((field) => !isButton(field));
    claim.target = action;
    claim.fields = fields.map((field) => {
      const role = roleOf(field, memory) ?? "";
      const isSeen = surfaceOf(field, role, sight);
      const value =
        isSeen && (isSeen === field || role !== "combobox") ? shownValue(field, memory) : "(hidden)";
      return `${brief(field.name || labelOf(field, memory, sight), 40)}=${value}`;
    });
    unseen.push(button?.formMethod || own("method"), button?.value);
    for (const field of fields as HTMLInputElement[]) {
      const files = [...(field.files ?? [])].map(({ size, lastModified }) => [size, lastModified]);
      unseen.push([field.name, field.value, field.checked, field.disabled, files]);
    }
  } else if (element instanceof HTMLAnchorElement && element.href) claim.target = element.href;
  return { claim, state: JSON.stringify([claim, unseen]) };
}
