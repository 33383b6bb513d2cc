import { messageOf } from "../../errors.js";
import type { RequestView } from "../../service/approvals/views.js";
import { challengeOfGrant, grantFor, stillNeeded } from "../../verify/grant.js";
import { challengeOf, editedIntent, hasKnownVersion } from "../../verify/intent.js";
import { api } from "../api.js";
import { asMember } from "../console/service.js";
import { button, type Child, el } from "../dom.js";
import { icon } from "../icons.js";
import { command, notice } from "../layout.js";
import { signWithPasskey } from "../passkey.js";
import { visibleText } from "../text.js";
import { editForm } from "./edit-form.js";
import { grantForm, shownGrant } from "./grant.js";

/**
 * Approve and Reject for a pending request. `onChange` receives the request's new state.
 * `signal` closes the passkey prompt, if one is open.
 */
export function decisionPanel(
  request: RequestView,
  signal: AbortSignal,
  onChange: (request: RequestView) => void,
): HTMLElement {
  const path = `requests/${encodeURIComponent(request.id)}`;
  const challenge = ownChallenge(request);
  const progress = el("p", { class: "hint", role: "status" });
  const problem = el("div", { role: "alert" });

  async function attempt(
    control: HTMLElement,
    failure: string,
    act: () => Promise<RequestView>,
  ): Promise<void> {
    control.ariaDisabled = "true";
    problem.replaceChildren();
    try {
      onChange(await asMember(act));
    } catch (error) {
      // Someone else may have decided meanwhile, or the answer may have been lost on its way back.
      const latest = await api<RequestView>(path).catch(() => request);
      if (latest.status !== "pending" || latest.signedBy.length > request.signedBy.length)
        return onChange(latest);
      problem.replaceChildren(notice("bad", "warning", failure, messageOf(error)));
    } finally {
      control.ariaDisabled = null;
      progress.textContent = "";
    }
  }

  function control(className: string, failure: string, act: () => Promise<RequestView>): HTMLElement {
    const element = button(className, () => attempt(element, failure, act));
    return element;
  }

  const reason = el("input", { type: "text", maxlength: "2000" });
  const reject = control("button", "Not rejected", () => api(`${path}/reject`, { reason: reason.value }));
  reject.append("Reject");
  const panel = (explanation: Child, ...controls: Node[]): HTMLElement => {
    const buttons = el("div", { class: "buttons" }, reject, ...controls);
    return el(
      "section",
      { class: "decision", "aria-label": "Decision" },
      explanation,
      problem,
      buttons,
      progress,
      el(
        "div",
        { class: "answer-fields" },
        el("label", {}, "If you reject, tell the agent why (optional)", reason),
      ),
    );
  };

  if (challenge === undefined) return panel(mismatchNotice());
  if (request.terms.needs === "confirm")
    return panel(notice("neutral", "person", "Waiting for its user", "They confirm it in the application."));
  if (request.credentialIds.length === 0) {
    const recheck = control("button", "Not checked", () => api(path));
    recheck.append("Check again");
    return panel(nobodyEnrolledNotice(request), recheck);
  }
  function sign(what: string): Promise<object> {
    progress.textContent = "Waiting for your passkey…";
    return signWithPasskey(what, request.credentialIds, signal);
  }

  const { intent, terms, signedBy } = request;
  const begun = shownGrant(request);
  const edit = terms.editable && editForm(intent.args, terms.editable);
  const isEdited = (): boolean => Object.keys(edit?.changed() ?? {}).length > 0;
  // One button, so that nobody can type a new amount and then sign the old one.
  const approve = control("button primary", "Not approved", async () => {
    if (!edit || !isEdited())
      return api(`${path}/approve`, await sign(begun ? challengeOfGrant(begun) : challenge));
    const set = edit.changed();
    return api(`${path}/edit`, { set, assertion: await sign(challengeOf(editedIntent(intent, set))) });
  });
  const asAsked = begun ? "Sign grant with passkey" : "Approve with passkey";
  approve.append(icon("key"), asAsked);
  edit?.form.addEventListener("input", () => {
    let label = "Approve edited call with passkey";
    try {
      if (!isEdited()) label = asAsked;
    } catch {
      // A value that is half typed is an edit too.
    }
    approve.replaceChildren(icon("key"), label);
  });
  const whole = panel(edit?.form, approve);
  if (!terms.grant || signedBy.length > 0) return whole;

  whole.append(
    grantForm(intent, terms.grant, (chosen) => {
      const grant = control("button", "Not granted", async () => {
        if (isEdited())
          throw new Error("A grant covers the call as it was asked. Undo your edit, or approve it.");
        const bounds = chosen();
        const assertion = await sign(challengeOfGrant(grantFor(intent, terms, bounds)));
        return api(`${path}/grant`, { bounds, assertion });
      });
      grant.append(icon("key"), "Sign grant with passkey");
      return grant;
    }),
  );
  return whole;
}

/** The challenge of the intent on the page, or nothing when the service means something else by it. */
function ownChallenge({ intent, challenge }: RequestView): string | undefined {
  const own = challengeOf(intent);
  return hasKnownVersion(intent) && own === challenge ? own : undefined;
}

function mismatchNotice(): HTMLElement {
  return notice(
    "bad",
    "warning",
    "This request cannot be approved",
    "What the service wants signed does not match what is shown here. Reject it, and tell whoever runs the agent.",
  );
}

function nobodyEnrolledNotice({ terms, signedBy, signatories }: RequestView): HTMLElement {
  const missing = [
    ...new Set(stillNeeded(signatories, terms).flatMap(({ approvers = [] }) => approvers)),
  ].join(", ");
  if (missing || signedBy.length > 0) {
    const who = missing
      ? ["No passkey is enrolled for ", visibleText(missing)]
      : ["Everyone who is enrolled has signed"];
    return notice("caution", "key", "Someone has to enrol a passkey", ...who, ".");
  }
  const advice = ["Run ", command("npx callseal enroll"), " where the agent runs, then check again."];
  return notice("caution", "key", "Nobody has enrolled a passkey yet", ...advice);
}
