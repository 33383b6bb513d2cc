import type { Memory } from "./elements.js";

const INPUT_EVENTS = "pointerdown mousedown pointerup mouseup click dblclick keydown keypress keyup".split(
  " ",
);

function stop(event: Event): void {
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** Real input arrives some time after the check, so the element is checked again as its first event comes. */
export function guardInput(memory: Memory): void {
  function onInput(event: Event): void {
    const { armed } = memory;
    if (!armed || !event.isTrusted) return;
    if (armed.check) armed.stopped = !armed.check(event);
    armed.check = undefined;
    if (armed.stopped) stop(event);
  }
  for (const type of INPUT_EVENTS) addEventListener(type, onInput, true);
}

/** After any action but a submit, a form that the page sends is held back. */
export function holdForms(memory: Memory): void {
  function holdBack(event: Event, source: unknown): void {
    const form =
      source instanceof HTMLButtonElement || source instanceof HTMLInputElement ? source.form : source;
    if (!memory.acting || event.defaultPrevented || !(form instanceof HTMLFormElement)) return;
    stop(event);
    memory.submitters.set(memory.acting, form);
    memory.heldBack = true;
    // Playwright waits for a navigation that was asked for, until it sees one.
    if (event.type === "navigate") setTimeout(() => history.replaceState(history.state, ""));
  }
  addEventListener("submit", (event) => memory.scripted || holdBack(event, event.target), true);
  addEventListener("submit", (event) => holdBack(event, event.target));
  // `form.submit()` fires no submit event.
  const navigation: EventTarget = Reflect.get(window, "navigation");
  navigation?.addEventListener("navigate", (event) => holdBack(event, Reflect.get(event, "sourceElement")));
}
