// Cache or run. Whatever the tool does, nothing is thrown from here: its claim has to be finished.
import type { Call, Output } from "../call.js";
import type { Claimed } from "../claim/claim.js";
import type { Decided } from "../decide/decide.js";
import { runAsCaller } from "./caller.js";

export type Ran =
  | { kind: "returned"; output: Output; cache?(encoded: string): void }
  | { kind: "threw"; error: unknown }
  /** The run was aborted before the tool began. */
  | { kind: "aborted"; error: unknown }
  | { kind: "stored"; from: "cached" | "replayed"; state: "done" | "failed"; result: string };

export async function run(call: Call, decided: Decided, claimed: Claimed): Promise<Ran> {
  if (claimed.kind === "stored") return { ...claimed, from: "replayed" };
  const { cache, meter, dispatcher } = call.seal;
  call.draft.note({ runner: call.rule.runner });
  let started = false;
  const onStart = (): void => {
    started = true;
  };
  try {
    const cached = cache.lookUp(call, decided);
    if (cached?.kind === "hit")
      return { kind: "stored", from: "cached", state: "done", result: cached.encoded };
    const output = await meter.timeCall(call, (spending) => {
      const running = { call, taint: decided.taint, spending };
      return runAsCaller(running, () => dispatcher.run(running, decided, onStart));
    });
    // From the cache, what a subagent read would pass for the tool's own fields.
    const mayCache = !decided.taint.carries || call.rule.trustedFields.length === 0;
    return { kind: "returned", output, cache: mayCache ? cached?.save : undefined };
  } catch (error) {
    return { kind: call.signal?.aborted && !started ? "aborted" : "threw", error };
  }
}
