// Sends a person's answer, and remembers what is known of its fate.
import { useState } from "preact/hooks";
import { messageOf } from "../../errors.js";
import type { RequestView } from "../../service/approvals/views.js";
import { type Refusal, refusalChallenge, type Viewer } from "../../service/http/console/shared.js";
import { ApiError, api } from "../api.js";
import { signWithPasskey } from "../passkey.js";
import type { Live } from "../ui/live.js";

/** A service that hangs has to look the same as one that has stopped. */
export const PATIENCE_MS = 15_000;

export const requestPath = (id: string): string => `requests/${encodeURIComponent(id)}`;

const PROMPT_MS = 120_000;

export type ViewedRequest = RequestView & { viewer: Viewer };

export type AnswerKind = "approve" | "grant" | "edit" | "reject" | "revoke";

export interface Answer {
  kind: AnswerKind;
  /** After `lost`, the service may or may not have it. After `failed`, it certainly does not. */
  fate: "sending" | "counted" | "late" | "lost" | "failed";
  /** The passkey that signed it. */
  passkey?: string;
  problem?: string;
}

/** What is posted, and the passkey that signed it. */
export interface Prepared {
  body: object;
  passkey?: string;
}

export interface Answering {
  /** The last answer that was given on this page. */
  answer?: Answer;
  send(kind: AnswerKind, prepare: () => Prepared | Promise<Prepared>): Promise<void>;
  /** Rejects the request or revokes its grant, with a passkey where the service takes one. */
  refuse(action: Refusal["action"], reason?: string): Promise<void>;
}

/** A proxy's error, or a reply that is cut short, says nothing of what the service did. */
function isLost(error: unknown): boolean {
  return error instanceof ApiError && (error.status < 400 || error.status >= 500);
}

export function useAnswering(id: string, live: Live<ViewedRequest>): Answering {
  const [answer, setAnswer] = useState<Answer>();

  async function send(kind: AnswerKind, prepare: () => Prepared | Promise<Prepared>): Promise<void> {
    const sending: Answer = { kind, fate: "sending" };
    setAnswer(sending);
    let ending: Omit<Answer, "kind">;
    let passkey: string | undefined;
    try {
      const prepared = await prepare();
      passkey = prepared.passkey;
      const path = `${requestPath(id)}/${kind}`;
      const { counted, ...request } = await api<ViewedRequest & { counted: boolean }>(
        path,
        prepared.body,
        PATIENCE_MS,
      );
      await live.accept(request);
      ending = { fate: counted ? "counted" : "late" };
    } catch (error) {
      await live.refresh();
      ending = { fate: isLost(error) ? "lost" : "failed", problem: messageOf(error) };
    }
    // Reject may have been pressed while the passkey prompt was open.
    setAnswer((latest) => (latest === sending ? { kind, passkey, ...ending } : latest));
  }

  function refuse(action: Refusal["action"], reason?: string): Promise<void> {
    return send(action, async () => {
      const viewer = live.value?.viewer;
      if (!viewer?.needsPasskey) return { body: { reason } };
      if (viewer.credentialIds.length === 0)
        throw new Error("This takes the passkey of an approver or an administrator, and none has enrolled.");
      const challenge = refusalChallenge({ action, id, reason });
      const assertion = await signWithPasskey(
        challenge,
        viewer.credentialIds,
        AbortSignal.timeout(PROMPT_MS),
      );
      return { body: { reason, assertion } };
    });
  }

  return { answer, send, refuse };
}
