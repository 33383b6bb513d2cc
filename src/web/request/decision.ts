import { messageOf } from "../../errors.js";
import type { RequestView } from "../../service/approvals/views.js";
import { challengeOfGrant, grantFor, stillNeeded } from "../../verify/grant.js";
import { challengeOf, hasKnownVersion } from "../../verify/intent.js";
import { api } from "../api.js";
import { asMember } from "../console/service.js";
import { button, type Child, el } from "../dom.js";
import { icon } from "../icons.js";
import { command, notice } from "../layout.js";
import { signWithPasskey } from "../passkey.js";
import { visibleText } from "../text.js";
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

  const reject = control("button", "Not rejected", () => api(`${path}/reject`, {}));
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
    );
  };

  if (challenge === undefined) return panel(mismatchNotice());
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
  const approve = control("button primary", "Not approved", async () =>
    api(`${path}/approve`, await sign(begun ? challengeOfGrant(begun) : challenge)),
  );
  approve.append(icon("key"), begun ? "Sign grant with passkey" : "Approve with passkey");
  const whole = panel(false, approve);
  if (!terms.grant || signedBy.length > 0) return whole;

  whole.append(
    grantForm(intent, terms.grant, (chosen) => {
      const grant = control("button", "Not granted", async () => {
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

function nobodyEnrolledNotice({ terms, signedBy }: RequestView): HTMLElement {
  const missing = [...new Set(stillNeeded(signedBy, terms).flatMap(({ approvers = [] }) => approvers))].join(
    ", ",
  );
  if (missing || signedBy.length > 0) {
    const who = missing
      ? ["No passkey is enrolled for ", visibleText(missing)]
      : ["Everyone who is enrolled has signed"];
    return notice("caution", "key", "Someone has to enrol a passkey", ...who, ".");
  }
  const advice = ["Run ", command("npx callseal enroll"), " where the agent runs, then check again."];
  return notice("caution", "key", "Nobody has enrolled a passkey yet", ...advice);
}
