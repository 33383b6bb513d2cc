// What became of the answer that was given on this page, where the outcome alone would mislead.
import type { VNode } from "preact";
import type { RequestView } from "../../service/approvals/views.js";
import { Notice } from "../ui/parts.js";
import type { Answer, AnswerKind } from "./answer.js";

const WORDS: Record<AnswerKind, { noun: string; failure: string }> = {
  approve: { noun: "approval", failure: "Not approved" },
  grant: { noun: "signature", failure: "Not granted" },
  edit: { noun: "edit", failure: "Not approved" },
  reject: { noun: "rejection", failure: "Not rejected" },
  revoke: { noun: "revocation", failure: "Not revoked" },
};

/** Whether the request shows that the service has this answer, or one to the same effect. */
function hasArrived({ kind, fate, passkey = "" }: Answer, request: RequestView): boolean {
  if (fate === "counted" || fate === "late") return fate === "counted";
  if (kind === "revoke") return request.granted?.status !== "active";
  if (kind === "reject") return fate === "lost" && request.status === "rejected";
  if (kind === "edit") return fate === "lost" && request.status === "edited";
  return request.signedWith.includes(passkey);
}

function wasOverruled({ kind }: Answer, { state }: RequestView): boolean {
  if (kind === "reject" || kind === "revoke") return false;
  return state === "rejected" || (state === "edited" && kind !== "edit");
}

interface Props {
  answer: Answer | undefined;
  request: RequestView;
  isOffline: boolean;
}

export function OwnAnswer({ answer, request, isOffline }: Props): VNode | null {
  if (!answer || answer.fate === "sending") return null;
  const { noun, failure } = WORDS[answer.kind];
  const uncounted = (why: string): VNode => (
    <Notice tone="caution" icon="warning" title={`Your ${noun} did not count`}>
      {why}
    </Notice>
  );
  if (hasArrived(answer, request))
    return wasOverruled(answer, request)
      ? uncounted(`The call was ${request.state} before it could run.`)
      : null;
  if (answer.fate === "lost" && isOffline) {
    return (
      <Notice tone="caution" icon="warning" title={`Your ${noun} may or may not have arrived`}>
        No reply came back.{answer.kind === "revoke" && " Take it that the grant still works."}
      </Notice>
    );
  }
  if (request.state !== "waiting" && answer.kind !== "revoke") {
    const isOpenToIt = answer.kind === "reject" && request.state === "approved";
    if (!isOpenToIt) return uncounted("The request was settled without it, as shown above.");
  }
  if (answer.fate === "lost") {
    return (
      <Notice tone="caution" icon="warning" title={`Your ${noun} has not arrived`}>
        No reply came back, and so far the service has no record of it.
      </Notice>
    );
  }
  return (
    <Notice tone="bad" icon="warning" title={failure}>
      {answer.problem}
    </Notice>
  );
}
