import type { AuditEvent, CallRecord } from "../../audit/events.js";
import { readLog } from "../../audit/read-log.js";
import { CallsealError } from "../../errors.js";
import { chooseAgent, type LogOptions } from "../audit/agent.js";
import { withExistingStore } from "../home.js";

/** Visits each call once: a pause, or the replay of a result, is another record of the same call. */
export function eachCall(options: LogOptions, visit: (call: CallRecord) => void): Promise<void> {
  return withExistingStore(options, async ({ database }) => {
    const agent = await chooseAgent(database, options);
    let found = false;
    for await (const { body } of readLog(database, options.thread)) {
      const event = JSON.parse(body) as AuditEvent;
      if (event.kind !== "call" || event.outcome === "paused" || event.outcome === "replayed") continue;
      if (agent !== undefined && event.agent !== agent) continue;
      found = true;
      visit(event);
    }
    if (!found)
      throw new CallsealError("not_found", "The log has no calls. Check --home, --thread and --agent.");
  });
}
