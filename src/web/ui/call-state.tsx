import type { VNode } from "preact";
import type { CallState } from "../../service/activity/views.js";
import { Badge, type Tone } from "./parts.js";

export const CALL_STATES: Record<CallState, { label: string; tone: Tone }> = {
  waiting: { label: "Waiting", tone: "caution" },
  approved: { label: "Approved, not yet run", tone: "caution" },
  running: { label: "Running", tone: "caution" },
  paused: { label: "Paused", tone: "caution" },
  ran: { label: "Ran", tone: "good" },
  failed: { label: "Failed", tone: "bad" },
  refused: { label: "Refused", tone: "bad" },
  rejected: { label: "Rejected", tone: "bad" },
  withdrawn: { label: "Withdrawn", tone: "neutral" },
  expired: { label: "Expired", tone: "neutral" },
  edited: { label: "Edited", tone: "neutral" },
  unknown: { label: "Cannot tell", tone: "caution" },
};

export function StateBadge({ state }: { state: CallState }): VNode {
  return <Badge tone={CALL_STATES[state].tone}>{CALL_STATES[state].label}</Badge>;
}
