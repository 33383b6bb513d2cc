import type { VNode } from "preact";
import type { CallState } from "../../service/activity/views.js";
import { CALL_STATES } from "../../service/activity/words.js";
import { Badge } from "./parts.js";

export { CALL_STATES };

export function StateBadge({ state }: { state: CallState }): VNode {
  return <Badge tone={CALL_STATES[state].tone}>{CALL_STATES[state].label}</Badge>;
}
