// Decides whether an action may go ahead, and which input it takes. Playwright gives that input.
import type { Action, Claim, Mark, Prepared } from "../page-calls.js";
import { describe, isField, type Memory, roleOf, submission, surfaceOf, wrappersOf } from "./elements.js";
import { unmark } from "./marks.js";
import { newSight } from "./visibility.js";

const CHANGED = "The page changed since it was read. Read it again.";

/** The first of the element and what is drawn for it that a pointer can reach, with no other control in the way. */
function pointerTarget(element: HTMLElement, role: string, surface: Element): Element {
  const wrappers = wrappersOf(element).filter((each) => role === "combobox" || surface.contains(each));
  const labels = isField(element) ? [...(element.labels ?? [])] : [];
  function isReachable(spot: Element): boolean {
    spot.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
    const { x, y, width, height } = spot.getBoundingClientRect();
    const hit = (spot.getRootNode() as Document).elementFromPoint(x + width / 2, y + height / 2);
    if (width < 2 || height < 2 || !hit || !spot.contains(hit)) return false;
    const control = hit.closest("a[href], button, input");
    return spot === element || !control || control.contains(element);
  }
  return [element, ...wrappers, surface, ...labels].find(isReachable) ?? surface;
}

function focus(element: HTMLElement): boolean {
  element.focus();
  const active = (element.getRootNode() as Document).activeElement;
  return element.contains(active);
}

/** A keyboard types wherever the focus is by then, which may be another origin's frame. This command cannot. */
function enterSecret(element: HTMLElement, text: string, mask: string, memory: Memory): Prepared {
  // A sandboxed frame has a site's URL, but not its origin.
  if (origin !== location.origin) return { problem: "A secret is typed only on its own origin." };
  if (!focus(element)) return { problem: "The field does not take the focus." };
  memory.masks.set(element, mask);
  memory.typed.delete(element);
  if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement) element.select();
  else getSelection()?.selectAllChildren(element);
  if (!document.execCommand("insertText", false, text))
    return { problem: "The field did not take the text." };
  element.blur();
  return { input: "done" };
}

function fitsType(field: HTMLInputElement, text: string): boolean {
  const trial = Object.assign(document.createElement("input"), { type: field.type });
  trial.value = text;
  return !text || trial.value !== "";
}

function prepareTyping(
  element: HTMLElement,
  role: string,
  action: Action & { kind: "type" },
  memory: Memory,
): Prepared {
  const { text, mask } = action;
  const isWritable = element.matches(":read-write") && role !== "slider";
  if (mask && isWritable) return enterSecret(element, text, mask, memory);
  if (mask) return { problem: "A secret is typed only in a text field." };
  if (element instanceof HTMLSelectElement) {
    const isListed = [...element.options].some(({ label, disabled }) => label === text && !disabled);
    return isListed ? { input: "select" } : { problem: "The list has no such option." };
  }
  if (role === "slider") {
    if (!text.trim() || !Number.isFinite(Number(text))) return { problem: "A slider takes a number." };
    if (element instanceof HTMLInputElement) return { input: "fill" };
    return focus(element) ? { input: "slide" } : { problem: "This slider takes no keys." };
  }
  if (element.matches("input[type=color]")) return { input: "fill" };
  if (!isWritable) return { problem: "This element takes no text. Use browser_click." };
  if (element instanceof HTMLInputElement && !fitsType(element, text)) {
    return { problem: "The text is not in the form that this field takes." };
  }
  // Many fields give their text to the app only when they are left, but leaving would close a list of suggestions.
  const suggests = element.closest("[role=combobox], [aria-autocomplete=list], [aria-autocomplete=both]");
  const blur = !suggests || element.ariaHasPopup === "dialog";
  // A part of a date, such as its month, listens to single keys.
  if (role !== "spinbutton" || isField(element)) return { input: "fill", blur };
  return focus(element) ? { input: "keys", blur } : { problem: "The field does not take the focus." };
}

function inputFor(element: HTMLElement, role: string, action: Action, memory: Memory): Prepared {
  const { form, button } = submission(element) ?? {};
  switch (action.kind) {
    case "type":
      return prepareTyping(element, role, action, memory);
    case "upload":
      return role === "file" ? { input: "files" } : { problem: "This element takes no file." };
    case "press":
      return focus(element) || action.key === "Escape"
        ? { input: "keys" }
        : { problem: "This element takes no keys." };
    case "submit":
      if (!form) return { problem: "This element submits no form. Use browser_click." };
      if (form.matches(":invalid") && !form.noValidate && !button?.formNoValidate) {
        return { problem: "A field of the form is missing or invalid." };
      }
      return { input: element.matches("input:read-write") && focus(element) ? "enter" : "pointer" };
    case "click":
      if (role === "file") return { problem: "This element takes a file. Use browser_upload." };
      return { input: "pointer" };
    case "hover":
      return { input: "pointer" };
  }
}

function wrongArgument(claimed: Claim, actual: Claim, { kind }: Action): keyof Claim | undefined {
  const keys: (keyof Claim)[] = ["url", "role", "label"];
  if (kind === "submit" ? actual.fields : !actual.fields && kind !== "hover") keys.push("target", "fields");
  return keys.find((key) => JSON.stringify(claimed[key]) !== JSON.stringify(actual[key]));
}

export function prepare(memory: Memory, ref: string, claimed: Claim, action: Action, mark: Mark): Prepared {
  const { element, state } = memory.refs.get(ref) ?? {};
  const sight = newSight();
  const surface = element?.isConnected && surfaceOf(element, roleOf(element, memory) ?? "", sight);
  if (!element || !surface) return { problem: "The element is gone. Read the page again." };
  const { claim, state: now } = describe(element, memory, sight);
  if (now !== state) return { problem: CHANGED };
  const wrong = wrongArgument(claimed, claim, action);
  if (wrong)
    return { problem: `The argument "${wrong}" is not what the page shows. Copy it from browser_read.` };
  const isDisabled = element.matches(":disabled") || memory.aria.get(element)?.states.disabled;
  if (isDisabled && action.kind !== "hover") return { problem: "The element is disabled." };

  const prepared = inputFor(element, claim.role, action, memory);
  if ("problem" in prepared) return prepared;
  const target = prepared.input === "pointer" ? pointerTarget(element, claim.role, surface) : element;
  target.setAttribute(mark, "");
  const isEscape = action.kind === "press" && action.key === "Escape";
  const check = (event: Event): boolean =>
    (isEscape || event.composedPath().includes(target)) &&
    describe(element, memory, newSight()).state === state;
  // Typing changes the element by design, and sends no form.
  memory.armed = { mark, check: action.kind === "type" ? undefined : check, stopped: false };
  if (action.kind === "type" && !action.mask) memory.typed.set(element, action.text);
  return prepared;
}

export function finish(memory: Memory): string | undefined {
  const { armed } = memory;
  memory.armed = undefined;
  if (armed) unmark(armed.mark);
  return armed?.stopped ? CHANGED : undefined;
}
