// What a page shows of a grant. Each part is drawn from the document that is hashed.
import { messageOf } from "../../errors.js";
import type { GrantOffer } from "../../policy/decide/terms.js";
import type { GrantView, RequestView } from "../../service/approvals/views.js";
import { type Grant, type GrantBounds, grantFor } from "../../verify/grant.js";
import { api, serviceTime } from "../api.js";
import { asMember } from "../console/service.js";
import { localTime } from "../countdown.js";
import { button, type Child, counted, el, fact } from "../dom.js";
import { notice } from "../layout.js";
import { visibleText } from "../text.js";

const STATES = { active: "In force", spent: "Used up", expired: "Expired", revoked: "Revoked", void: "Void" };

/** The grant that a request carries, rebuilt from the call on the page. */
export function shownGrant({ intent, terms, grant }: RequestView): Grant | undefined {
  return grant && grantFor(intent, terms, grant);
}

function freedom({ tool, user, paths }: Pick<Grant, "tool" | "user" | "paths">): HTMLElement {
  const free: Child[] = paths
    ? [
        "What it passes as ",
        el("strong", {}, visibleText(paths.join(", "))),
        " must stay under the folder. Every other argument is free",
      ]
    : ["Every argument is free"];
  return el(
    "p",
    {},
    "The agent may run ",
    el("strong", {}, visibleText(tool)),
    " in this thread without showing you the calls. ",
    user !== undefined && visibleText(`That holds only for the user ${user}. `),
    ...free,
    ", as far as the policy allows. This call counts as the first.",
  );
}

function numberField(label: string, max: number): [HTMLElement, HTMLInputElement] {
  const input = el("input", { type: "number", required: "", min: "1", max: `${max}`, value: `${max}` });
  return [el("label", {}, `${label} (at most ${max.toLocaleString("en")})`, input), input];
}

function folderField(folders: readonly string[]): [HTMLElement, () => string | undefined] {
  const radios = folders.map(() => el("input", { type: "radio", name: "folder" }));
  radios[0]?.setAttribute("checked", "");
  const choices = folders.map((folder, index) => el("label", {}, radios[index], visibleText(folder)));
  const field = el("fieldset", {}, el("legend", {}, "Under this folder"), ...choices);
  return [field, () => folders[radios.findIndex((radio) => radio.checked)]];
}

/** `signButton` is given a way to read the bounds that the person has chosen. */
export function grantForm(
  { tool, user }: Pick<Grant, "tool" | "user">,
  offer: GrantOffer,
  signButton: (chosen: () => GrantBounds) => HTMLElement,
): HTMLElement {
  const [callsField, calls] = numberField("Calls", offer.calls);
  const [minutesField, minutes] = numberField("Minutes", offer.minutes);
  const [foldersField, folder] = offer.folders ? folderField(offer.folders) : [];

  function chosen(): GrantBounds {
    if (!calls.reportValidity() || !minutes.reportValidity()) {
      throw new Error("Calls and minutes are whole numbers, from 1 to the most that is shown.");
    }
    const expiresAt = new Date(serviceTime() + minutes.valueAsNumber * 60_000).toISOString();
    return { calls: calls.valueAsNumber, expiresAt, folder: folder?.() };
  }

  const form = el(
    "form",
    { class: "grant" },
    freedom({ tool, user, paths: offer.paths }),
    foldersField,
    el("div", { class: "bounds" }, callsField, minutesField),
    el("div", { class: "buttons" }, signButton(chosen)),
  );
  return el("details", { class: "offer" }, el("summary", {}, "Allow more calls like this"), form);
}

function revokeButton({ id }: GrantView, onRevoked: (latest: RequestView) => void): HTMLElement {
  const problem = el("div", { role: "alert" });
  const revoke = (): Promise<void> =>
    asMember(() => api<RequestView>(`requests/${encodeURIComponent(id)}/revoke`, {})).then(
      onRevoked,
      (error) => problem.replaceChildren(notice("bad", "warning", "Not revoked", messageOf(error))),
    );
  return el("div", {}, problem, el("div", { class: "buttons" }, button("button", revoke, "Revoke grant")));
}

/** A grant that awaits more signatures, or has been made. */
export function grantSection(request: RequestView): HTMLElement | undefined {
  const [grant, { granted }] = [shownGrant(request), request];
  if (!grant) return undefined;
  const section: HTMLElement = el(
    "section",
    { class: "grant", "aria-label": "Grant" },
    el("h2", {}, granted ? "Grant" : "A grant is being signed in place of this one call"),
    (!granted || granted.status === "active") && freedom(grant),
    el(
      "dl",
      { class: "facts" },
      granted && fact("State", el("strong", { role: "status" }, STATES[granted.status])),
      grant.folder !== undefined && fact("Folder", visibleText(grant.folder)),
      fact("Calls", granted ? `${granted.used} of ${grant.calls} taken` : counted(grant.calls, "call")),
      fact("Until", localTime(grant.expiresAt)),
    ),
    granted?.status === "active" &&
      revokeButton(granted, (latest) => section.replaceWith(grantSection(latest) ?? "")),
  );
  return section;
}
