// What became of a request, in the service's words. The page never infers an outcome from its own clock.
import type { VNode } from "preact";
import type { CallState } from "../../service/activity/views.js";
import type { RequestView } from "../../service/approvals/views.js";
import { CALL_STATES } from "../ui/call-state.js";
import type { IconName } from "../ui/icon.js";
import { Command, Notice, type Statement, Time } from "../ui/parts.js";
import { Text } from "../ui/text.js";

const OUTCOMES: Record<CallState, [IconName, string]> = {
  waiting: ["clock", "Nobody has decided yet."],
  approved: ["clock", "It has not run yet. This exact call may run once, when its agent takes it up."],
  running: ["clock", "The call has started, and has not ended yet."],
  paused: ["clock", "The call has started, and its tool is waiting for an answer of its own."],
  ran: ["check", "The call ran. You can close this page."],
  failed: ["cross", "The call was started, and may have had some effect."],
  refused: ["cross", "The call did not run."],
  rejected: ["cross", "This call will not run."],
  withdrawn: ["cross", "This call will not run."],
  expired: ["clock", "The call did not run."],
  edited: [
    "check",
    "The call below will not run. The edited one is judged from the start, and may be asked about anew.",
  ],
  unknown: ["warning", "The call was started, and nothing says how it ended."],
};

/** These have more than one cause, and the call's life names the one. */
const EXPLAINED: readonly CallState[] = ["failed", "refused", "rejected", "withdrawn", "expired", "unknown"];

export function mayChange(state: CallState): boolean {
  return ["waiting", "approved", "running", "paused"].includes(state);
}

/** After an edit, the call goes on under another request. */
export function isUnsettled({ state, life }: RequestView): boolean {
  return state === "edited" && life ? life.state === "edited" || mayChange(life.state) : mayChange(state);
}

/** The service's own requests are the ones that only administrators sign. */
export function isDelegation({ terms }: RequestView): boolean {
  return terms.administratorsOnly === true;
}

function approval(request: RequestView): Partial<Statement> {
  const { confirmed, signedBy, terms, grant } = request;
  if (confirmed)
    return {
      title: "Confirmed by its user",
      children: "The application says so. No passkey signed it. It has not run yet.",
    };
  if (signedBy.length === 0 && terms.needs === "agent")
    return {
      title: "Allowed by the policy",
      children: "As edited, this call needs nobody's answer. It has not run yet.",
    };
  if (!grant) return {};
  return { title: "Granted", children: "This call has not run yet. The grant's state is shown below." };
}

export function outcomeOf(request: RequestView): Statement {
  const { state, life } = request;
  const [icon, words] = OUTCOMES[state];
  const { label: title, tone } = CALL_STATES[state];
  const plain = { tone, icon, title, children: words };
  if (state === "waiting") return { ...plain, title: "Approval needed" };
  if (state === "ran" && isDelegation(request))
    return {
      ...plain,
      title: "Approved",
      children: "The console shows this delegation's state, and can revoke it.",
    };
  if (state === "approved" && life?.code === "void")
    return { tone: "caution", icon: "warning", title: "Its approval no longer holds", children: life.reason };
  if (state === "approved") return { ...plain, tone: "good", title: "Approved", ...approval(request) };
  if (state === "edited" && life && life.state !== state) {
    const sequel = `The edited one: ${CALL_STATES[life.state].label}. ${life.reason}`;
    return { ...plain, children: <Text value={`The call below will not run. ${sequel}`} /> };
  }
  if (life?.state !== state || !EXPLAINED.includes(state)) return plain;
  return {
    ...plain,
    children: <Text value={state === "unknown" ? life.reason : `${words} ${life.reason}`} />,
  };
}

export function ServeAgain(): VNode {
  return (
    <>
      If the agent's script has ended, run <Command>npx callseal approve</Command> where it ran. That also
      serves past requests and live grants.
    </>
  );
}

/** `lastHeard` is given while the service does not answer. */
export function Outcome({ request, lastHeard }: { request: RequestView; lastHeard?: number }): VNode | null {
  const { state, granted } = request;
  const isInDoubt = lastHeard !== undefined && isUnsettled(request);
  if (state === "waiting" && !isInDoubt) return null;
  const outcome = outcomeOf(request);
  return (
    <div class="outcome" tabIndex={-1} role="status">
      {isInDoubt ? (
        <Notice tone="caution" icon="warning" title="Cannot tell">
          The service does not answer, so this page cannot tell{" "}
          {state === "running" || state === "paused" ? "how the call ended" : "whether the call has run"}.
          Last known, on <Time at={lastHeard} />: {outcome.title}. <ServeAgain />
        </Notice>
      ) : (
        <Notice {...outcome} />
      )}
      {lastHeard !== undefined && !isInDoubt && (
        <p class="muted">
          The service no longer answers.{" "}
          {granted?.status === "active" && "The grant may still work, and this page cannot revoke it. "}
          <ServeAgain />
        </p>
      )}
    </div>
  );
}
