import { sha256 } from "#crypto";
import type { CallOutcome, CallRecord } from "../../audit/events.js";
import { reportCall } from "../../audit/telemetry.js";
import type { CallName, RecordedRequest } from "../../service/authority.js";
import type { Refusal } from "../refusal.js";
import type { Ending } from "../run/execute.js";

type Facts = Partial<
  Pick<
    CallRecord,
    "argsHash" | "policy" | "verdict" | "reason" | "challenge" | "runner" | "kept" | "observed"
  >
>;

/** Gathers a call's audit record as it goes through the pipeline. */
export class Trail {
  readonly #name: CallName;
  readonly #startedAt = performance.now();
  readonly #facts: Facts & Pick<CallRecord, "repair">;

  constructor({ thread, task, tool, repair }: CallName & Pick<CallRecord, "repair">) {
    this.#facts = repair ? { repair } : {};
    this.#name = { thread, task, tool };
  }

  /** In observe mode: a limit has refused this call, which now goes on without being charged. */
  overLimit = false;

  /** The request that a person was asked, while no claim has used it. */
  request: RecordedRequest | undefined;

  note(facts: Facts): void {
    Object.assign(this.#facts, facts);
  }

  end(outcome: CallOutcome, last?: Partial<CallRecord>): CallRecord {
    const ms = Math.round((performance.now() - this.#startedAt) * 1000) / 1000;
    const record: CallRecord = {
      ...this.#name,
      verdict: "deny",
      reason: "gate_unavailable",
      ...this.#facts,
      outcome,
      ms,
      ...last,
    };
    reportCall(record);
    return record;
  }

  ended({ outcome, result }: Ending): CallRecord {
    return this.end(outcome, { resultHash: result === null ? undefined : sha256(result) });
  }

  refused({ code }: Refusal): CallRecord {
    return this.end(code === "outcome_unknown" ? "unknown" : "refused", { verdict: "deny", reason: code });
  }
}
