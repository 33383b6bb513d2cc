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
