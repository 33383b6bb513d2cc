import type { Action, Claim } from "../page-calls.js";
import { describe, isField, type Memory, submission } from "./elements.js";
import { isVisible, newSight } from "./visibility.js";

/** After any action but a submit, a form that the page's script sends is held back. */
export function newMemory(prefix: string): Memory {
  const memory: Memory = {
    prefix,
    refs: new Map(),
    latest: new WeakMap(),
    masks: new WeakMap(),
    submitters: new WeakMap(),
  };
  function holdBack(event: Event, form: unknown): void {
    if (!memory.acting || !(form instanceof HTMLFormElement)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    memory.submitters.set(memory.acting, form);
    memory.heldBack = true;
  }
  addEventListener("submit", (event) => holdBack(event, event.target), true);
  // `form.submit()` fires no submit event.
  const navigation: EventTarget = Reflect.get(window, "navigation");
  navigation?.addEventListener("navigate", (event) => holdBack(event, Reflect.get(event, "sourceElement")));
  return memory;
}

function enter(element: HTMLElement, role: string, text: string): string | undefined {
  if (element instanceof HTMLSelectElement) {
    const option = [...element.options].find(({ label, disabled }) => label === text && !disabled);
    if (!option) return "The list has no such option.";
    option.selected = true;
  } else if (!/^(textbox|password)$/.test(role) || !element.matches(":read-write")) {
    return "This element takes no text.";
  } else if (isField(element)) {
    const before = element.value;
    element.value = text;
    if (text && !element.value) {
      element.value = before;
      return "The text is not in the form that this field takes.";
    }
  } else element.textContent = text;
  return undefined;
}

function attach(element: HTMLElement, name: string, base64: string): string | undefined {
  if (!(element instanceof HTMLInputElement) || element.type !== "file") return "This element takes no file.";
  const binary = atob(base64);
  const transfer = new DataTransfer();
  transfer.items.add(new File([new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at))], name));
  element.files = transfer.files;
  return undefined;
}

function perform(element: HTMLElement, role: string, action: Action, memory: Memory): string | undefined {
  const { form } = submission(element, memory) ?? {};
  if (action.kind === "click" && form) return "This element submits a form. Use browser_submit.";
  if (action.kind === "submit" && !form) return "This element submits no form. Use browser_click.";
  if (action.kind === "submit" && form?.matches(":invalid") && !form.noValidate) {
    return "A field of the form is missing or invalid.";
  }
  memory.acting = action.kind === "submit" ? undefined : element;
  let problem: string | undefined;
  if (action.kind === "type") {
    // A sandboxed frame has a site's URL, but not its origin.
    if (action.mask && origin !== location.origin) return "A secret is typed only on its own origin.";
    problem = enter(element, role, action.text);
    if (problem) return problem;
    if (action.mask) memory.masks.set(element, action.mask);
    else memory.masks.delete(element);
  } else if (action.kind === "upload") problem = attach(element, action.name, action.base64);
  else if (form && isField(element) && role !== "button") return void form.requestSubmit();
  else return void element.click();
  if (problem) return problem;
  for (const type of ["input", "change"])
    element.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
  return undefined;
}

/** Checks and acts in one turn, so that no script of the page runs in between. Gives the reason if it refuses. */
export function act(memory: Memory, ref: string, claimed: Claim, action: Action): string | undefined {
  const { element, state } = memory.refs.get(ref) ?? {};
  const sight = newSight();
  if (!element?.isConnected || !isVisible(element, sight)) return "The element is gone. Read the page again.";
  const now = describe(element, memory, sight);
  if (now.state !== state) return "The page changed since it was read. Read it again.";
  const keys: (keyof Claim)[] = ["url", "role", "label"];
  if (action.kind === "submit" ? now.claim.fields : !now.claim.fields) keys.push("target", "fields");
  const wrong = keys.find((key) => JSON.stringify(claimed[key]) !== JSON.stringify(now.claim[key]));
  if (wrong) return `The argument "${wrong}" is not what the page shows. Copy it from browser_read.`;
  if (element.matches(":disabled")) return "The element is disabled.";
  return perform(element, now.claim.role, action, memory);
}
