import { messageOf } from "../errors.js";
import { button, type Child, el } from "./dom.js";
import { type IconName, icon } from "./icons.js";

export type Tone = "good" | "bad" | "caution" | "neutral";

/** Replaces the page. Focus goes to its outcome, if it has one, and never to a button. */
export function showPage(title: string, ...content: Node[]): void {
  document.title = `${title} · callseal`;
  const brand = el("header", { class: "brand" }, icon("seal"), "callseal", el("span", {}, location.host));
  document.getElementById("app")?.replaceChildren(brand, ...content);
  document.querySelector<HTMLElement>(".outcome")?.focus();
}

/** A page that is one message. */
export function showMessage(tone: Tone, symbol: IconName, title: string, ...body: Child[]): void {
  const heading = el("h1", { class: "outcome", tabindex: "-1" }, title);
  const emblem = el("div", { class: `emblem tone-${tone}` }, icon(symbol));
  showPage(title, el("section", { class: "card message" }, emblem, heading, ...body));
}

export function showLoadFailure(error: unknown, retry: () => void): void {
  const again = button("button", retry, "Try again");
  showMessage("bad", "warning", "This page could not load", el("p", {}, messageOf(error)), again);
}

export function notice(tone: Tone, symbol: IconName, title: string, ...body: Child[]): HTMLElement {
  const words = el("div", {}, el("strong", {}, title), el("p", {}, ...body));
  return el("div", { class: `notice tone-${tone}` }, icon(symbol), words);
}

export function command(text: string): HTMLElement {
  return el("code", { class: "command" }, text);
}

/** The last part of the page's address: a request's id or an invitation's token, still URL-encoded. */
export function pageSubject(): string {
  return location.pathname.slice(location.pathname.lastIndexOf("/") + 1);
}
