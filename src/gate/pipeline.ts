// What happens to every call, whichever way it came in. A stage refuses a call by throwing, so a failure of any kind
// ends in the one `catch` below. A tool is reached only by `run`, and only with what `claim` gave.
// A call cannot be made without a `rule`, so one of a tool with no policy is refused before this, by `admit`.
// `run` hands the tool `decided.args`: the very arguments that `decide` judged and `approve` had signed.
import { approve } from "./approve/approve.js";
import { toldOfEdit, withEdits } from "./approve/edit.js";
import { Waiter } from "./approve/waiting.js";
import type { Arrival, Call, CheckedCall, Outcome, Wait } from "./call.js";
import { check } from "./check/check.js";
import { claim } from "./claim/claim.js";
import { isBehindOverrun, outwaitOverruns } from "./claim/overruns.js";
import { type Decided, decide } from "./decide/decide.js";
import { identify } from "./identify.js";
import { deny, record } from "./record/record.js";
import { repair } from "./repair/repair.js";
import { release } from "./result/release.js";
import { run } from "./run/run.js";

export type Attempt = (call: Call, decideCall?: (call: Call) => Promise<Decided>) => Promise<Step>;
type Step = { kind: "ended"; outcome: Outcome } | Wait;

/** After every wait the call starts a new attempt, so it is judged on how things stand when it runs. */
export async function pipeline(arrival: Arrival, attemptCall: Attempt): Promise<Outcome> {
  let call: CheckedCall | undefined;
  try {
    const asWritten = await check(arrival, repair(arrival));
    call = asWritten;
    for (const waiter = new Waiter(call); ; ) {
      const step = await inTurn(call, attemptCall);
      if (step.kind === "ended") return toldOfEdit(call, step.outcome);
      await waiter.wait(step);
      if (step.kind === "edited") call = await withEdits(asWritten, step.request);
    }
  } catch (error) {
    return toldOfEdit(arrival, await deny(call ?? arrival, error));
  }
}

export const attempt: Attempt = async (checked, decideCall = decide) => {
  const call = await identify(checked);
  const decided = await decideCall(call);
  if (isBehindOverrun(call, decided)) return outwaitOverruns(call).then(() => attempt(checked, decideCall));
  const approved = await approve(call, decided);
  if (approved.kind === "person" || approved.kind === "raced" || approved.kind === "edited") return approved;
  const claimed = await claim(call, decided, approved);
  if (claimed.kind === "busy" || claimed.kind === "raced") return claimed;
  const ran = await run(call, decided, claimed);
  const ending = await release(call, decided, claimed, ran);
  await record(call, claimed, ending);
  return { kind: "ended", outcome: ending.reply };
};

/** Keeps the store open, and the thread's other side effects waiting, for the length of one attempt. */
async function inTurn(call: CheckedCall, attemptCall: Attempt): Promise<Step> {
  const authority = await call.seal.authority();
  const held = (): Promise<Step> =>
    authority.whileOpen(() => attemptCall(Object.assign(call, { authority })));
  // A side effect whose rules read records must not run beside one that changes them.
  const { parallelSafe, readsSeen, risk } = call.rule;
  return parallelSafe && !(readsSeen && risk !== "read")
    ? held()
    : call.seal.locks.take(call.thread, call.scope, held);
}
