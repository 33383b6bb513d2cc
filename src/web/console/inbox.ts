import { h, render } from "preact";
import type { InboxPage, InboxRow } from "../../service/http/console/shared.js";
import { api } from "../api.js";
import { countdown } from "../countdown.js";
import { type Child, el } from "../dom.js";
import { LiveRequest } from "../request/live-request.js";
import { visibleText } from "../text.js";
import { badge, row, rows, type ViewContext } from "./parts.js";
import { isSignedOut } from "./service.js";

const POLL_MS = 1000;

/** Calls `refresh` until the view is left. The element says so when the service cannot be reached. */
function keepLive({ signal, redraw }: ViewContext, refresh: () => Promise<void>): HTMLElement {
  const status = el("p", { class: "hint", role: "status" });
  async function poll(): Promise<void> {
    if (signal.aborted) return;
    try {
      await refresh();
      status.textContent = "";
    } catch (error) {
      if (isSignedOut(error)) return redraw();
      status.textContent = "The service does not answer, so this may be out of date. Trying again…";
    }
    setTimeout(poll, POLL_MS);
  }
  setTimeout(poll, POLL_MS);
  return status;
}

/** One request at a time, so that a new arrival cannot move under a finger that is about to approve. */
function openRequest({ signal }: ViewContext, id: string): Child[] {
  const holder = el("div");
  render(h(LiveRequest, { id }), holder);
  signal.addEventListener("abort", () => render(null, holder));
  return [el("a", { href: "#inbox" }, "← All requests"), holder];
}

function inboxRow({
  id,
  tool,
  agent,
  user,
  preview,
  expiresAt,
  signed,
  quorum,
  needs,
}: InboxRow): HTMLElement {
  return row(
    tool,
    quorum !== 1 && badge("caution", quorum ? `${signed} of ${quorum} signed` : `${signed} signed`),
    [
      el("code", { class: "preview" }, preview),
      visibleText(agent),
      user !== undefined && visibleText(` · for ${user}`),
      needs && visibleText(` · needs ${needs}`),
      " · expires ",
      countdown(expiresAt, () => {}),
    ],
    el("a", { class: "button small primary", href: `#inbox/${id}` }, "Review"),
  );
}

export async function inboxView(context: ViewContext): Promise<Child[]> {
  if (context.subject) return openRequest(context, context.subject);
  const waiting = rows([], "Nothing is waiting. New requests appear here by themselves.");
  waiting.ariaLive = "polite";
  const drawn = new Map<string, HTMLElement>();
  // Rows that stay are left alone, which keeps the keyboard's place.
  async function refresh(): Promise<void> {
    const latest = new Map(
      (await api<InboxPage>("console/inbox")).rows.map((item) => [`${item.id} ${item.signed}`, item]),
    );
    for (const [key, element] of drawn) if (!latest.has(key) && drawn.delete(key)) element.remove();
    for (const [key, item] of latest)
      if (!drawn.has(key)) drawn.set(key, waiting.appendChild(inboxRow(item)));
    if (!context.signal.aborted) document.title = `${latest.size ? `(${latest.size}) ` : ""}Inbox · callseal`;
  }
  await refresh();
  return [waiting, keepLive(context, refresh)];
}
