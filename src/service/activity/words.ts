// A call's life in words, for the pages, the timeline and the terminal. Browser code imports this file.
import type { CallLife, CallState, CallStep } from "./views.js";

type Tone = "good" | "caution" | "bad" | "neutral";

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

const STEPS: Record<CallStep["what"], string> = {
  asked: "A person was asked",
  signed: "Signed",
  confirmed: "Confirmed",
  granted: "A grant was signed",
  revoked: "Its grant was revoked",
  approved: "Approved",
  running: "Started",
  paused: "Paused by its tool",
  ran: "Ran",
  failed: "Failed",
  refused: "Refused",
  rejected: "Rejected",
  withdrawn: "Withdrawn",
  expired: "Expired",
  edited: "Edited",
  unknown: "Nothing says how it ended",
};

export function describeStep({ what, by }: CallStep): string {
  return by === undefined ? STEPS[what] : `${STEPS[what]} by ${by}`;
}

/** Who approved it, or undefined if no person did. */
export function describeApproval({ authority, approvedBy }: CallLife): string | undefined {
  if (authority === "confirm") return "Confirmed by its user";
  if (approvedBy.length === 0) return undefined;
  return `${authority === "grant" ? "Grant signed" : "Signed"} by ${approvedBy.join(", ")}`;
}
