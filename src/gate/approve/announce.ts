import { messageOf } from "../../errors.js";
import { printable } from "../../visible.js";
import type { ApprovalRequest } from "../call.js";

function printLink({ tool, why, url }: ApprovalRequest): void {
  process.stderr.write(`callseal: ${printable(tool)} needs your passkey. ${printable(why)}\n  ${url}\n`);
}

/** Tells people of a new request. It is already recorded, so a failing hook must not lose it. */
export function announcer(
  onApproval: (request: ApprovalRequest) => unknown = printLink,
): (request: ApprovalRequest) => Promise<void> {
  return async (request) => {
    try {
      await onApproval(structuredClone(request));
    } catch (error) {
      process.stderr.write(`callseal: onApproval failed: ${printable(messageOf(error))}\n`);
      printLink(request);
    }
  };
}
