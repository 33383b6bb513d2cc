import { runInProcess } from "../../runners/in-process.js";
import { Runners } from "../../runners/runners.js";
import type { Call, Output } from "../call.js";
import { noteOverrun } from "../claim/overruns.js";
import type { Judged } from "../decide/decide.js";
import { failure, Refusal, refusalOfHandle } from "../refusal.js";
import { Breakers } from "./breakers.js";
import type { RunningTool } from "./caller.js";
import { retriesOf, withRetries } from "./retries.js";

/** The judged arguments with values in place of handles. Throws a `Refusal` for a handle that is out of place. */
function withValues({ secrets }: Call, { args, decision }: Judged): Judged["args"] {
  try {
    return secrets.reveal(args, decision);
  } catch (error) {
    throw refusalOfHandle(error) ?? error;
  }
}

/** Gives each call to the runner that its rule names, and to no other. */
export class Dispatcher {
  readonly #runners = new Runners();
  readonly #breakers = new Breakers();

  async refuseIfUnable(call: Call, judged: Judged): Promise<void> {
    const { rule, job } = call;
    withValues(call, judged);
    this.#breakers.refuseIfOpen(call);
    if (!job) return;
    if (job.kind === "module" && !judged.signed.plain) {
      throw new Refusal(
        "invalid_arguments",
        "An isolated tool takes only JSON values, but its schema made another kind, such as a Date.",
      );
    }
    try {
      await (await this.#runners.get(rule, job)).ready();
    } catch (error) {
      throw failure("runner_unavailable", error, call.seal.vault);
    }
  }

  /** Calls `onStart` at the last moment at which the tool is sure to have done nothing. */
  run(running: RunningTool, judged: Judged, onStart: () => void): Promise<Output> {
    const { call } = running;
    const args = withValues(call, judged);
    call.secrets.noteDelivery();
    // An attempt may change the arguments that it is given, and the next must get those that were judged.
    const fresh = (): Judged["args"] => (judged.signed.plain ? structuredClone(args) : args);
    return this.#breakers.watch(call, () =>
      retriesOf(call.rule) === 0
        ? this.#once(running, args, onStart)
        : withRetries(call, () => this.#once(running, fresh(), onStart)),
    );
  }

  close(): Promise<void> {
    return this.#runners.close();
  }

  async #once(running: RunningTool, args: Judged["args"], onStart: () => void): Promise<Output> {
    const { rule, job, signal, runClosure, outputOf, thread, user, authority } = running.call;
    const runner = job && (await this.#runners.get(rule, job));
    if (runner) await runner.ready();
    signal?.throwIfAborted();
    if (runner)
      return outputOf(
        await runner.run(args, signal, onStart, JSON.stringify([authority.agentId, thread, user?.id])),
      );
    onStart();
    return runInProcess((inner) => runClosure(args, inner, running), rule.timeoutMs, signal, {
      extendedMs: () => (running.runsGraph ? rule.graphTimeoutMs : rule.timeoutMs),
      onOverrun: (work) => noteOverrun(running.call, work),
    });
  }
}
