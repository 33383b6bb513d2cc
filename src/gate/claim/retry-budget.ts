import { setTimeout as sleep } from "node:timers/promises";
import type { Call } from "../call.js";
import { Refusal } from "../refusal.js";
import { leaseMsOf } from "./ledger.js";

const MAX_RACES = 100;
const POLL_MS = 25;
/** The holder's lease may be taken over once, by a process that then gets as long again. */
const MAX_LEASES = 2;

/** Bounds how long one call keeps starting over, whatever the service says. */
export class Patience {
  #races = 0;
  #busySince: number | undefined;

  /** Another arrival of the same call changed its standing first. */
  raced(): void {
    if (++this.#races > MAX_RACES) throw new Error("The service keeps answering that the call has changed.");
  }

  /** Another arrival of the same call is running it. */
  async busy(call: Call): Promise<void> {
    this.#busySince ??= performance.now();
    if (performance.now() - this.#busySince > MAX_LEASES * leaseMsOf(call)) {
      throw new Refusal(
        "outcome_unknown",
        "This call is still running elsewhere, so its outcome is unknown. Check before you repeat it.",
      );
    }
    await sleep(POLL_MS, undefined, { signal: call.signal });
  }
}
