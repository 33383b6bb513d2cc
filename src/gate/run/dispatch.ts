import { messageOf } from "../../errors.js";
import { runInProcess } from "../../runners/in-process.js";
import { Runners } from "../../runners/runners.js";
import type { Call, Output } from "../call.js";
import type { Judged } from "../decide/judge.js";
import { Refusal } from "../refusal.js";
import { Breakers } from "./breakers.js";
import { withValues } from "./execute.js";
import { retriesOf, withRetries } from "./retries.js";

/** Gives each call to the runner that its rule names, and to no other. */
export class Dispatcher {
  readonly #runners = new Runners();
  readonly #breakers = new Breakers();

  /** Refuses a call that could not run, before anyone signs for it. */
  async refuseIfUnable(call: Call, judged: Judged): Promise<void> {
    const { tool, rule, work } = call;
    withValues(call, judged);
    this.#breakers.refuseIfOpen(tool);
    if (!work) return;
    if (work.kind === "module" && !judged.signed.plain) {
      throw new Refusal(
        "invalid_arguments",
        "An isolated tool takes only JSON values, but its schema made another kind, such as a Date.",
      );
    }
    try {
      await (await this.#runners.get(rule, work)).ready();
    } catch (error) {
      throw new Refusal("runner_unavailable", `This call did not run. ${messageOf(error)}`);
    }
  }

  run(call: Call, judged: Judged): Promise<Output> {
    const args = withValues(call, judged);
    // An attempt may change the arguments that it is given, and the next must get those that were judged.
    const fresh = (): Record<string, unknown> => (judged.signed.plain ? structuredClone(args) : args);
    return this.#breakers.watch(call, () =>
      retriesOf(call.rule) === 0
        ? this.#once(call, args)
        : withRetries(call, () => this.#once(call, fresh())),
    );
  }

  close(): Promise<void> {
    return this.#runners.close();
  }

  async #once(call: Call, args: Record<string, unknown>): Promise<Output> {
    const { rule, work, signal } = call;
    if (!work) return runInProcess((inner) => call.run(args, inner), rule.timeoutMs, signal);
    const runner = await this.#runners.get(rule, work);
    await runner.ready();
    return call.outputOf(await runner.run(args, signal));
  }
}
