import { printable } from "../../visible.js";
import type { RecordedRequest } from "../shapes.js";

/** How a request ended. */
export interface ApprovalDecision {
  id: string;
  /** `withdrawn` says that its thread moved on. An `edited` call is judged again once its graph is resumed. */
  status: "approved" | "edited" | "rejected" | "expired" | "withdrawn";
  tool: string;
  thread: string;
  user?: string;
  summary: string;
  /** What the person who rejected it wrote. */
  reason?: string;
}

export function summaryOf({ summary, intent }: Pick<RecordedRequest, "summary" | "intent">): string {
  return summary ?? plainSummary(intent.tool);
}

/** For a tool whose policy has none. It holds no argument, since a webhook carries it. */
export const plainSummary = (tool: string): string => `Run ${printable(tool)}`;

/** Undefined while the request is pending. */
export function decisionOf(request: RecordedRequest): ApprovalDecision | undefined {
  const { id, status, withdrawn, intent } = request;
  if (status === "pending") return undefined;
  const { tool, thread, user } = intent;
  return {
    id,
    status: withdrawn ? "withdrawn" : status,
    tool,
    thread,
    ...(user !== undefined && { user }),
    summary: summaryOf(request),
    ...(request.reason !== undefined && { reason: request.reason }),
  };
}
