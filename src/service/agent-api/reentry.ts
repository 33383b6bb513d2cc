import type { CallName, Lease, SeenClaim } from "../authority.js";

/** What the service signs when it lets a claimed call run again. The lease's holder is fresh, so it works once. */
export function reentryPayload(
  agent: string,
  { thread, task, tool }: CallName,
  { attempt, state, argsHash, signedBy }: SeenClaim,
  { holder }: Lease,
): Uint8Array {
  const facts = [agent, thread, task, tool, attempt, state, argsHash, signedBy, holder];
  return Buffer.from(JSON.stringify(["callseal.reentry.v1", ...facts]));
}
