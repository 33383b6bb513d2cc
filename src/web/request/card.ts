import type { RequestStatus, RequestView } from "../../service/approvals/views.js";
import type { JsonObject } from "../../verify/canonical.js";
import { describeNeeded } from "../../verify/grant.js";
import { HIDDEN_VALUE } from "../../verify/intent.js";
import { countdown, localTime } from "../countdown.js";
import { type Child, el, fact } from "../dom.js";
import { icon } from "../icons.js";
import { notice } from "../layout.js";
import { visibleText } from "../text.js";
import { editsSection } from "./edits.js";
import { evidenceSections } from "./evidence.js";
import { grantSection } from "./grant.js";
import { fieldList, wholeFieldList } from "./values.js";

const OUTCOMES: Record<Exclude<RequestStatus, "pending">, Parameters<typeof notice>> = {
  approved: ["good", "check", "Approved", "This exact call may run once. You can close this page."],
  rejected: ["bad", "cross", "Rejected", "This call will not run. You can close this page."],
  edited: [
    "neutral",
    "check",
    "Edited",
    "The call below will not run. The edited one is judged from the start, and may be asked about anew.",
  ],
  expired: [
    "neutral",
    "clock",
    "Expired",
    "The time to approve this call has run out. The agent has to ask again.",
  ],
};

/** One request, with all that a signature on it covers. `decision` holds the controls of a pending one. */
export function requestCard(request: RequestView, decision: Child, onExpired: () => void): HTMLElement {
  const { tool, args, agent, user, thread, expiresAt, ...alsoSigned } = request.intent;
  const grantEnds = request.grant?.expiresAt ?? expiresAt;
  const deadline = Date.parse(grantEnds) < Date.parse(expiresAt) ? grantEnds : expiresAt;
  const pending = request.status === "pending";
  return el(
    "article",
    { class: "card request" },
    request.status !== "pending" &&
      el("div", { class: "outcome", tabindex: "-1", role: "status" }, outcomeNotice(request.status, request)),
    el(
      "header",
      {},
      el(
        "h1",
        {},
        el("span", { class: "lead" }, lead(request)),
        el("span", { class: "tool" }, visibleText(tool)),
      ),
      request.summary !== undefined &&
        el("p", { class: "summary" }, visibleText(request.summary.replaceAll("\u200e", ""))),
      el(
        "div",
        { class: `why tone-${pending ? "caution" : "neutral"}` },
        icon("person"),
        labelled(`Why a person ${pending ? "is" : "was"} needed`, request.why),
      ),
    ),
    ...evidenceSections(request),
    editsSection(args),
    el(
      "section",
      { class: "arguments", "aria-label": "Arguments" },
      el("h2", {}, "Exact arguments"),
      Object.keys(args).length > 0
        ? (isDelegation(request) ? wholeFieldList : fieldList)(args)
        : el("p", { class: "muted" }, "This call has no arguments."),
    ),
    el(
      "dl",
      { class: "facts" },
      fact("Agent", visibleText(agent)),
      user !== undefined && fact("User", visibleText(user)),
      fact("Thread", visibleText(thread)),
      pending && fact("Expires", countdown(deadline, onExpired), " ", localTime(deadline)),
      request.status === "expired" && fact("Expired", localTime(deadline)),
      ...signerFacts(request),
    ),
    grantSection(request),
    ...cautions(),
    secretsNotice(args),
    decision,
    el(
      "details",
      {},
      el("summary", {}, "What else the signature covers"),
      fieldList({ ...alsoSigned, expiresAt }),
    ),
  );
}

/** The service's own requests are the ones that only administrators sign. */
function isDelegation({ terms }: RequestView): boolean {
  return terms.administratorsOnly === true;
}

function lead(request: RequestView): string {
  const asks = request.status === "pending" ? "asks" : "asked";
  return isDelegation(request) ? `An administrator ${asks} to ` : `An agent ${asks} to run `;
}

function labelled(label: string, text: string): HTMLElement {
  return el("div", {}, el("h2", {}, label), visibleText(text));
}

function signerFacts({ terms, signedBy, signatories, status }: RequestView): Child[] {
  const { quorum, approvers, also } = terms;
  const names = (people: readonly string[]): HTMLElement => visibleText(people.join(", "));
  if (also) {
    return [
      fact("Takes", visibleText(describeNeeded([], terms))),
      signedBy.length > 0 && fact("Signed", names(signedBy)),
      signedBy.length > 0 &&
        status === "pending" &&
        fact("Still needs", visibleText(describeNeeded(signatories, terms))),
    ];
  }
  return [
    approvers && fact("May sign", names(approvers)),
    (quorum > 1 || signedBy.length > 0) &&
      fact("Signed", el("strong", {}, `${signedBy.length} of ${quorum}`), " ", names(signedBy)),
  ];
}

function outcomeNotice(status: keyof typeof OUTCOMES, request: RequestView): HTMLElement {
  if (request.withdrawn)
    return notice("neutral", "cross", "Withdrawn", "The conversation moved on, so this call will not run.");
  const { confirmed, signedBy, reason, terms } = request;
  if (status === "approved" && confirmed)
    return notice("good", "check", "Confirmed by its user", "The application says so. No passkey signed it.");
  if (status === "approved" && signedBy.length === 0 && terms.needs === "agent")
    return notice("neutral", "check", "Allowed by the policy", "As edited, this call needs nobody's answer.");
  if (status === "rejected" && reason)
    return notice(
      "bad",
      "cross",
      "Rejected",
      "This call will not run. The reason given: ",
      visibleText(reason),
    );
  if (status === "approved" && isDelegation(request)) {
    return notice(
      "good",
      "check",
      "Approved",
      "The console shows this delegation's state, and can revoke it.",
    );
  }
  if (status !== "approved" || !request.grant) return notice(...OUTCOMES[status]);
  return notice(
    "good",
    "check",
    "Granted",
    "Come back to this page to see the grant's state, or to revoke it.",
  );
}

function secretsNotice(args: JsonObject): Child {
  return (
    JSON.stringify(args).search(HIDDEN_VALUE) >= 0 &&
    notice(
      "caution",
      "warning",
      "What looks like a secret is not shown",
      "Each [hidden:…] stands for one exact value, which the tool gets and an approval covers. " +
        "Reject the call if it uses one as anything but a key or a password.",
    )
  );
}

/** The style sheet shows each one only while the card holds what it warns of. */
function cautions(): HTMLElement[] {
  const hidden = notice(
    "caution",
    "warning",
    "This request holds hidden characters",
    "Each is shown as its code in a box. They can make text look like something else.",
  );
  const folded = notice(
    "caution",
    "warning",
    "Part of this request is folded",
    "An approval covers all of it. Use “Show more” above to read the rest.",
  );
  hidden.classList.add("if-hidden");
  folded.classList.add("if-folded");
  return [hidden, folded];
}
