// A circuit breaker for each tool that has lately failed. A healthy tool has none, and loads no library.

import type { CircuitBreakerPolicy } from "cockatiel";
import { outsideRun } from "../../lazy.js";
import type { Call } from "../call.js";
import { Refusal } from "../refusal.js";
import { isFault } from "./faults.js";

const FAULTS_IN_A_ROW = 10;
const REST_MS = 10_000;

interface Circuit {
  breaker: CircuitBreakerPolicy;
  /** Undefined while it is closed. After this time it is half open, and one call is the trial. */
  openUntil?: number;
  onTrial?: boolean;
}

/** The library is told of outcomes and does not run calls: it would refuse them after they were signed and claimed. */
export class Breakers {
  readonly #circuits = new Map<string, Circuit>();

  refuseIfOpen(tool: string): void {
    const circuit = this.#circuits.get(tool);
    if (circuit?.openUntil === undefined) return;
    const waitMs = circuit.openUntil - Date.now();
    if (waitMs <= 0 && !circuit.onTrial) return;
    throw new Refusal(
      "circuit_open",
      "This tool keeps failing, so this call did not run. " +
        `Use another tool, or try again in ${Math.max(1, Math.ceil(waitMs / 1000))} s.`,
    );
  }

  async watch<Result>(call: Call, run: () => Promise<Result>): Promise<Result> {
    const circuit = this.#circuits.get(call.tool);
    const trial = circuit?.openUntil !== undefined && !circuit.onTrial ? circuit : undefined;
    if (trial) trial.onTrial = true;
    try {
      const result = await run();
      if (this.#circuits.has(call.tool)) await this.#report(call.tool, "worked");
      return result;
    } catch (error) {
      if (isFault(call, error)) await this.#report(call.tool, "failed");
      throw error;
    } finally {
      if (trial) trial.onTrial = false;
    }
  }

  async #report(tool: string, outcome: "worked" | "failed"): Promise<void> {
    const { circuitBreaker, handleWhenResult, ConsecutiveBreaker, isBrokenCircuitError } = await outsideRun(
      () => import("cockatiel"),
    );
    let circuit = this.#circuits.get(tool);
    if (!circuit) {
      const breaker = circuitBreaker(
        handleWhenResult((result) => result === "failed"),
        { halfOpenAfter: REST_MS, breaker: new ConsecutiveBreaker(FAULTS_IN_A_ROW) },
      );
      const created: Circuit = { breaker };
      breaker.onBreak(() => {
        created.openUntil = Date.now() + REST_MS;
      });
      breaker.onReset(() => this.#circuits.delete(tool));
      this.#circuits.set(tool, created);
      circuit = created;
    }
    try {
      await circuit.breaker.execute(() => outcome);
      if (outcome === "worked" && circuit.openUntil === undefined) this.#circuits.delete(tool);
    } catch (error) {
      // A call that began before the circuit opened has no say.
      if (!isBrokenCircuitError(error)) throw error;
    }
  }
}
