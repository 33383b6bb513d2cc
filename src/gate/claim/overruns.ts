// A closure that times out or is aborted cannot be killed, and may still have its effect. Until it ends, its thread's
// next side effect waits. This process knows that exactly, and the others by a lease in the store.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { processWide } from "../../builds.js";
import type { Call } from "../call.js";
import type { Decided } from "../decide/decide.js";
import { Refusal } from "../refusal.js";
import { hasSideEffect } from "./claim.js";

const LEASE_MS = 15_000;
const RENEW_MS = 5000;
const POLL_MS = 100;

/** By ledger and thread, since an application may make a seal for each request. */
const overruns = processWide("overruns", () => new Map<string, Set<Promise<unknown>>>());

const keyOf = ({ authority, thread }: Call): string => `${authority.ledgerId} ${thread}`;
const takesTurns = (call: Call): boolean => hasSideEffect(call) && !call.rule.parallelSafe;

/** Notes that `work` goes on although its call has been answered. */
export async function noteOverrun(call: Call, work: Promise<unknown>): Promise<void> {
  if (!takesTurns(call)) return;
  const [key, id] = [keyOf(call), randomUUID()];
  let written: Promise<unknown> = Promise.resolve();
  // In order, so that a late renewal cannot undo the end. One that fails leaves the lease to lapse.
  const lease = (ms: number): Promise<unknown> => {
    written = written
      .then(async () => (await call.seal.authority()).overrun({ thread: call.thread, id, ms }))
      .catch(() => {});
    return written;
  };
  const own = overruns.get(key) ?? new Set();
  overruns.set(key, own.add(work));
  const renewing = setInterval(lease, RENEW_MS, LEASE_MS).unref();
  const leased = lease(LEASE_MS);
  const end = (): void => {
    clearInterval(renewing);
    own.delete(work);
    if (own.size === 0) overruns.delete(key);
    void lease(0);
  };
  work.then(end, end);
  await leased;
}

/** A call that will only be refused, or given its stored result, has nothing to wait for. */
export function isBehindOverrun(call: Call, { decision, status }: Decided): boolean {
  const { claim } = status;
  const mayRun = claim
    ? claim.state === "paused" || (call.rule.idempotent && claim.state === "unknown")
    : decision.verdict !== "deny";
  return (
    mayRun &&
    takesTurns(call) &&
    (status.hasOverrun === true || (overruns.size > 0 && overruns.has(keyOf(call))))
  );
}

/** Waits for as long as the call itself may run. */
export async function outwaitOverruns(call: Call): Promise<void> {
  const deadline = performance.now() + call.rule.timeoutMs;
  while (overruns.has(keyOf(call)) || (await call.authority.challenge(call, 1)).hasOverrun) {
    if (performance.now() > deadline) {
      throw new Refusal(
        "still_running",
        "This call did not run, because an earlier one in this conversation is still running and could undo it. " +
          "Try again later.",
      );
    }
    await sleep(POLL_MS, undefined, { signal: call.signal });
  }
}
