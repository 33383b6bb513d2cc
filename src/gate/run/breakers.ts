// A circuit breaker for each tool and conversation, so that no conversation can close a tool to another.
import { LRUCache } from "lru-cache";
import type { Call } from "../call.js";
import { Refusal } from "../refusal.js";
import { isOutage } from "./faults.js";

const OUTAGES_IN_A_ROW = 10;
const REST_MS = 10_000;
const MAX_CIRCUITS = 10_000;

interface Circuit {
  outages: number;
  /** Zero while it is closed. After this time it is half open, and one call is the trial. */
  openUntil: number;
  onTrial?: boolean;
}

const keyOf = ({ audience, tool }: Call): string => JSON.stringify([audience, tool]);

export class Breakers {
  /** A healthy tool has none. */
  readonly #circuits = new LRUCache<string, Circuit>({ maxSize: MAX_CIRCUITS, sizeCalculation: () => 1 });

  refuseIfOpen(call: Call): void {
    const circuit = this.#find(call);
    if (!circuit?.openUntil) return;
    const waitMs = circuit.openUntil - Date.now();
    if (waitMs <= 0 && !circuit.onTrial) return;
    throw new Refusal(
      "circuit_open",
      "This tool keeps failing, so this call did not run. " +
        `Use another tool, or try again in ${Math.max(1, Math.ceil(waitMs / 1000))} s.`,
    );
  }

  async watch<Result>(call: Call, run: () => Promise<Result>): Promise<Result> {
    const before = this.#find(call);
    const trial = before?.openUntil && !before.onTrial ? before : undefined;
    if (trial) trial.onTrial = true;
    try {
      const result = await run();
      this.#close(call);
      return result;
    } catch (error) {
      if (isOutage(call, error)) this.#countOutage(call);
      throw error;
    } finally {
      if (trial) trial.onTrial = false;
    }
  }

  #find(call: Call): Circuit | undefined {
    return this.#circuits.size === 0 ? undefined : this.#circuits.get(keyOf(call));
  }

  #close(call: Call): void {
    if (this.#circuits.size > 0) this.#circuits.delete(keyOf(call));
  }

  #countOutage(call: Call): void {
    const circuit = this.#find(call) ?? { outages: 0, openUntil: 0 };
    if (++circuit.outages >= OUTAGES_IN_A_ROW) circuit.openUntil = Date.now() + REST_MS;
    this.#circuits.set(keyOf(call), circuit);
  }
}
