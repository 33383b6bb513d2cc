import type { Member } from "../service/http/console/shared.js";
import { api } from "./api.js";
import { agentsView, apiKeysView } from "./console/agents.js";
import { auditView } from "./console/audit.js";
import { delegationsView, policiesView } from "./console/delegations.js";
import { grantsView } from "./console/grants.js";
import { inboxView } from "./console/inbox.js";
import { action, type View } from "./console/parts.js";
import { peopleView } from "./console/people.js";
import { isSignedOut, post, signAndPost } from "./console/service.js";
import { el } from "./dom.js";
import { icon } from "./icons.js";
import { showLoadFailure, showMessage, showPage } from "./layout.js";
import { visibleText } from "./text.js";

const VIEWS: Record<Member["role"], [id: string, title: string, view: View][]> = {
  approver: [
    ["inbox", "Inbox", inboxView],
    ["people", "Your passkeys", peopleView],
  ],
  administrator: [
    ["inbox", "Inbox", inboxView],
    ["people", "People", peopleView],
    ["agents", "Agents", agentsView],
    ["api-keys", "API keys", apiKeysView],
    ["policies", "Policies", policiesView],
    ["delegations", "Delegations", delegationsView],
    ["grants", "Grants", grantsView],
    ["audit", "Audit log", auditView],
  ],
};
let shown: AbortController | undefined;

function showSignIn(): void {
  const signIn = action("button primary", [icon("key"), "Sign in with passkey"], async () => {
    await signAndPost("sign-in", {});
    await show();
  });
  const advice = el("p", { class: "hint" }, "No passkey yet? Ask an administrator for an invitation.");
  showMessage("good", "seal", "Sign in to the console", signIn, advice);
}

async function showView(member: Member, signal: AbortSignal, news?: Node): Promise<void> {
  const [wanted, subject] = location.hash.slice(1).split("/");
  const views = VIEWS[member.role];
  const [current, title, view] = views.find(([id]) => id === wanted) ?? ["inbox", "Inbox", inboxView];
  const content = await view({ member, subject, signal, redraw: show });
  if (signal.aborted) return;
  const links = views.map(([id, name]) =>
    el("a", { href: `#${id}`, "aria-current": String(id === current) }, name),
  );
  const signOut = action("button small", ["Sign out"], () => post("sign-out", {}).then(() => show()));
  const who = el(
    "div",
    {},
    el("strong", {}, visibleText(member.name)),
    el("div", { class: "muted" }, member.role),
  );
  const heading = el("h1", { class: "outcome", tabindex: "-1" }, title);
  showPage(
    title,
    el("nav", { "aria-label": "Console" }, ...links),
    el("div", { class: "view" }, heading, news, ...content),
    el("footer", { class: "account" }, who, signOut),
  );
}

/** Draws the view that the address names. `news` is what the last change has to tell. */
async function show(news?: Node): Promise<void> {
  shown?.abort();
  shown = new AbortController();
  const { signal } = shown;
  try {
    const { member } = await api<{ member?: Member }>("console/session");
    if (member) await showView(member, signal, news);
    else showSignIn();
  } catch (error) {
    if (isSignedOut(error)) showSignIn();
    else if (!signal.aborted) showLoadFailure(error, show);
  }
}

addEventListener("hashchange", () => show());
await show();
