// What the console's views are built from.
import { messageOf } from "../../errors.js";
import type { Member } from "../../service/http/console/shared.js";
import { localTime } from "../countdown.js";
import { button, type Child, el } from "../dom.js";
import { notice, type Tone } from "../layout.js";
import { visibleText } from "../text.js";

export interface ViewContext {
  member: Member;
  /** What follows the view's name in the address. */
  subject?: string;
  /** Aborted once the view is left. */
  signal: AbortSignal;
  redraw(news?: Node): Promise<void>;
}

export type View = (context: ViewContext) => Promise<Child[]>;

/** Runs `act` with `control` held, and says beside it why it failed. */
async function attempt(control: HTMLElement, act: () => Promise<unknown>): Promise<void> {
  const place = control.closest(".row, .card, .account, .view");
  place?.querySelector(":scope > .problem")?.remove();
  control.ariaDisabled = "true";
  try {
    await act();
  } catch (error) {
    place?.append(
      el("div", { class: "problem", role: "alert" }, notice("bad", "warning", "Not done", messageOf(error))),
    );
  } finally {
    control.ariaDisabled = null;
  }
}

export function action(className: string, label: Child[], act: () => Promise<unknown>): HTMLElement {
  const control: HTMLElement = button(className, () => attempt(control, act), ...label);
  return control;
}

/** A button for what cannot be undone. It asks first. */
export function destructiveAction(
  label: string,
  question: string,
  act: () => Promise<unknown>,
  context: ViewContext,
): HTMLElement {
  return action("button small danger", [label], async () => {
    if (!confirm(question)) return;
    await act();
    await context.redraw();
  });
}

export function field(label: string, control: HTMLElement): HTMLElement {
  return el("label", { class: "field" }, el("span", {}, label), control);
}

export function input(name: string, attributes: Record<string, string> = { required: "" }): HTMLElement {
  return el("input", { name, autocomplete: "off", autocapitalize: "off", ...attributes });
}

export function select(name: string, options: [value: string, label: string][]): HTMLElement {
  return el("select", { name }, ...options.map(([value, label]) => el("option", { value }, label)));
}

export function form(
  label: string,
  fields: Child[],
  submit: (value: (name: string) => string) => Promise<unknown>,
): HTMLElement {
  const send = el("button", { class: "button primary" }, label);
  const element = el("form", { class: "card form", "aria-label": label }, ...fields, send);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    const values = new FormData(element);
    if (send.ariaDisabled !== "true")
      void attempt(send, () => submit((name) => String(values.get(name)).trim()));
  });
  return element;
}

export function intro(text: string): HTMLElement {
  return el("p", { class: "muted" }, text);
}

export function rows(items: HTMLElement[], empty: string): HTMLElement {
  return el("ul", { class: "card rows", "data-empty": empty }, ...items);
}

export function row(title: string, mark: Child, facts: Child[], ...controls: Child[]): HTMLElement {
  const heading = el("div", { class: "row-title" }, el("strong", {}, visibleText(title)), mark);
  const about = el("div", { class: "about" }, heading, el("div", { class: "muted" }, ...facts));
  return el("li", { class: "row" }, about, el("div", { class: "controls" }, ...controls));
}

export function badge(tone: Tone, text: string): HTMLElement {
  return el("span", { class: `badge tone-${tone}` }, text);
}

export function when(epochMs: number): HTMLElement {
  return localTime(new Date(epochMs).toISOString());
}

/** Something that the service cannot show again. */
export function shownOnce(title: string, advice: string, secret: string): HTMLElement {
  const copy = action("button small", ["Copy"], async () => {
    await navigator.clipboard.writeText(secret);
    copy.textContent = "Copied";
  });
  const value = el("div", { class: "secret" }, el("code", {}, secret), copy);
  return el("div", { class: "card", role: "status" }, notice("good", "key", title, advice), value);
}
