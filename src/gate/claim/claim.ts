// Claim: a signed call runs only under a permit, and the ledger gives one permit for a call. `claimFirst` asks for
// it, in the transaction that checks the signatures. `revisit` answers every later arrival of the same call.
import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { isStricter } from "../../policy/types.js";
import type { Claim, Lease } from "../../protocol/authority.js";
import { isDead } from "../../runners/process/liveness.js";
import type { Approval } from "../approve/approve.js";
import type { Call, CheckedCall, ToolCall, Wait } from "../call.js";
import type { Decided } from "../decide/decide.js";
import { storedHash, wasClaimedWith } from "../record/stored-args.js";
import { Refusal } from "../refusal.js";
import { doubtAgain, doubtsOf } from "../result/remember.js";
import { longestRunMs } from "../run/retries.js";

export type Claimed =
  /** It needs no signature, and so has no line in the ledger. */
  | { kind: "unsigned" }
  /** The right to run it once. */
  | { kind: "permit"; attempt: number }
  /** It has run. `result` is its encoded output, or the text of its error. */
  | { kind: "stored"; state: "done" | "failed"; result: string };

type Claiming = Claimed | Extract<Wait, { kind: "raced" | "busy" }>;

const HOST = hostname();
const LEASE_SLACK_MS = 10_000;
const MAX_LEASE_MS = 2 ** 32;

export function hasSideEffect({ rule }: ToolCall): boolean {
  return rule.risk !== "read" && rule.cacheTtlMs === undefined;
}

export function leaseMsOf(call: CheckedCall): number {
  return Math.min(longestRunMs(call) + LEASE_SLACK_MS, MAX_LEASE_MS);
}

function leaseFor(call: Call): Lease {
  return { holder: `${process.pid}@${HOST} ${randomUUID()}`, ms: leaseMsOf(call) };
}

/** Saves waiting out the lease after a crash on this machine. A wrong guess never reruns a side effect. */
function holderHasDied({ holder }: Claim): boolean {
  const pid = Number.parseInt(holder, 10);
  return holder.startsWith(`${pid}@${HOST} `) && pid > 0 && isDead(pid);
}

async function claimFirst(
  call: Call,
  decided: Decided,
  { signed }: Extract<Approval, { kind: "signed" }>,
): Promise<Claiming> {
  call.signal?.throwIfAborted();
  const [{ seen }, changes] = [decided, doubtsOf(call, decided, 1)];
  const reply = await call.authority.verify({
    ...signed,
    ...((seen || changes) && {
      seen: { user: call.user?.id, version: seen?.version, changes },
      records: seen?.records,
    }),
    lease: leaseFor(call),
    inputHash: storedHash(call, call.input),
    sideEffect: hasSideEffect(call),
  });
  if (reply.status === "claimed") {
    call.draft.note({ challenge: reply.receipt.challenge });
    return { kind: "permit", attempt: 1 };
  }
  if (reply.status === "denied") {
    if (reply.code !== "no_grant" || call.progress.grantRefused) throw new Refusal(reply.code, reply.message);
    // The next attempt asks a person.
    call.progress.grantRefused = true;
  }
  return { kind: "raced" };
}

async function revisit(call: Call, decided: Decided, claim: Claim): Promise<Claiming> {
  const { decision, signed } = decided;
  const { attempt, state, argsHash, signedBy, result } = claim;
  call.draft.note({ challenge: claim.challenge });
  // However this ends, what woke the call must not answer the next interrupt in its task.
  call.pause?.takeAnswers(claim.answers);
  if (state === "running" && !claim.overdue && !holderHasDied(claim)) return { kind: "busy" };
  if (!wasClaimedWith(call, signed, argsHash)) {
    throw new Refusal(
      "already_ran",
      "This call was already made, with other arguments. It was not run again.",
    );
  }
  if (state === "done" || state === "failed") {
    if (result === null) throw new Refusal("already_ran", "This call already ran. Its result was not kept.");
    return { kind: "stored", state, result };
  }
  const tightened = isStricter(decision.verdict, signedBy);
  if (tightened || (state !== "paused" && !call.rule.idempotent)) {
    if (state === "running") await doubtAgain(call, decided, attempt);
    throw new Refusal(
      "outcome_unknown",
      "This call was started and did not finish, so its outcome is unknown. It was not run again. " +
        "Check whether it took effect before you repeat it.",
    );
  }
  // Its tool paused or never began, or it is safe to repeat. Only one arrival wins the next attempt.
  const won = await call.authority.reenter(call, { attempt, state, argsHash, signedBy }, leaseFor(call));
  if (!won) return { kind: "raced" };
  await doubtAgain(call, decided, attempt + 1);
  return { kind: "permit", attempt: attempt + 1 };
}

export function claim(call: Call, decided: Decided, approval: Approval): Claiming | Promise<Claiming> {
  if (approval.kind === "not_needed") return { kind: "unsigned" };
  return approval.kind === "signed"
    ? claimFirst(call, decided, approval)
    : revisit(call, decided, approval.claim);
}
