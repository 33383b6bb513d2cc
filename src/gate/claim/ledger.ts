// What happens when a call that was already claimed arrives again.
import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import type { Authority, Claim, Lease } from "../../service/authority.js";
import type { Call } from "../call.js";
import type { Judged } from "../decide/judge.js";
import { Refusal } from "../refusal.js";
import { longestRunMs } from "../run/retries.js";

/** The right to run a claimed call once. */
export interface Permit {
  attempt: number;
  challenge: string;
}

/** A stored outcome: an encoded output, or the text of the tool's error. */
export interface Replay {
  state: "done" | "failed";
  result: string;
}

const HOST = hostname();
const LEASE_SLACK_MS = 10_000;
const MAX_LEASE_MS = 2 ** 32;

export function leaseMsOf(call: Call): number {
  return Math.min(longestRunMs(call) + LEASE_SLACK_MS, MAX_LEASE_MS);
}

export function leaseFor(call: Call): Lease {
  return { holder: `${process.pid}@${HOST} ${randomUUID()}`, ms: leaseMsOf(call) };
}

/** Saves waiting out the lease after a crash on this machine. A wrong guess never reruns a side effect. */
function holderHasDied({ holder }: Claim): boolean {
  const pid = Number.parseInt(holder, 10);
  if (!holder.startsWith(`${pid}@${HOST} `) || pid <= 0) return false;
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}

export async function revisit(
  authority: Authority,
  call: Call,
  { decision, signed }: Judged,
  claim: Claim,
): Promise<Permit | Replay | "again" | "busy"> {
  // However this ends, what woke the call must not answer the next interrupt in its task.
  call.pause?.takeAnswers(claim.answers);
  if (claim.state === "running" && !claim.overdue && !holderHasDied(claim)) return "busy";
  if (claim.argsHash !== signed.hash) {
    throw new Refusal(
      "already_ran",
      "This call was already made, with other arguments. It was not run again.",
    );
  }
  if (claim.state === "done" || claim.state === "failed") {
    if (claim.result === null)
      throw new Refusal("already_ran", "This call already ran. Its result was not kept.");
    return { state: claim.state, result: claim.result };
  }
  const tightened =
    decision.verdict === "deny" || (decision.verdict === "passkey" && claim.signedBy === "agent");
  if (tightened || (claim.state !== "paused" && !call.rule.idempotent)) {
    throw new Refusal(
      "outcome_unknown",
      "This call was started and did not finish, so its outcome is unknown. It was not run again. " +
        "Check whether it took effect before you repeat it.",
    );
  }
  const { attempt, state, argsHash, signedBy } = claim;
  if (!(await authority.reenter(call, { attempt, state, argsHash, signedBy }, leaseFor(call))))
    return "again";
  return { attempt: attempt + 1, challenge: claim.challenge };
}
