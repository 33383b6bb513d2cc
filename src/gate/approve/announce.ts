// Tells people of a request: through the application's hook, or else in the terminal.
import { messageOf } from "../../errors.js";
import { plainSummary } from "../../service/approvals/decision.js";
import { printable } from "../../visible.js";
import type { ApprovalRequest, Pausing } from "../call.js";

const MAX_CALL_SHOWN = 200;
/** After this, other output may have come between a link and the next line. */
const SAME_PAUSE_MS = 5000;

/** The turn whose link was printed last, and the requests that stand under it. */
let last: { turn: string; ids: Set<string>; at: number } | undefined;

/** Whether the link to this request's turn stands just above. A request that pauses again gets it again. */
function followsItsLink({ id, thread, user }: ApprovalRequest, { ledger, position }: Pausing): boolean {
  const [turn, at] = [JSON.stringify([ledger, thread, user, position ?? id]), performance.now()];
  const above = last?.turn === turn && !last.ids.has(id) && at - last.at < SAME_PAUSE_MS ? last : undefined;
  last = { turn, ids: (above?.ids ?? new Set<string>()).add(id), at };
  return above !== undefined;
}

async function print(request: ApprovalRequest, pausing: Pausing): Promise<void> {
  const { id, tool, args, summary, why, url, needs } = request;
  if (needs === "confirm") {
    last = undefined;
    process.stderr.write(`callseal: ${printable(tool)} awaits seal.confirm("${id}"). ${printable(why)}\n`);
    return;
  }
  const enrol = await pausing.enrolCommand?.().catch(() => undefined);
  const lines = followsItsLink(request, pausing)
    ? []
    : [
        ...(enrol
          ? [`callseal: Nobody has a passkey yet. In another terminal, run: ${printable(enrol)}`]
          : []),
        `callseal: Sign or reject at ${url}`,
      ];
  const call = summary === plainSummary(tool) ? `${tool} ${JSON.stringify(args)}` : `${tool} (${summary})`;
  lines.push(`  ${printable(call, MAX_CALL_SHOWN)} needs your passkey. ${printable(why)}`);
  process.stderr.write(`${lines.join("\n")}\n`);
}

/** The request is already recorded, so a failing hook must not lose it. */
export function announcer(
  onApproval?: (request: ApprovalRequest) => unknown,
): (request: ApprovalRequest, pausing: Pausing) => Promise<void> {
  return async (request, pausing) => {
    // A terminal is reminded each time that the call pauses again. The application's hook hears of a request once.
    if (!onApproval) return print(request, pausing);
    if (!pausing.isNew) return;
    try {
      await onApproval(structuredClone(request));
    } catch (error) {
      process.stderr.write(`callseal: onApproval failed: ${printable(messageOf(error))}\n`);
      last = undefined;
      await print(request, pausing);
    }
  };
}
