// Redact, bound and mark: all that a tool returned or threw passes through here before anything else sees it.
import type { CallOutcome } from "../../audit/events.js";
import { textBudget } from "../../content/bound.js";
import { trimCuts } from "../../content/secrets/unfinished.js";
import { CallsealError } from "../../errors.js";
import type { Finish } from "../../protocol/authority.js";
import { TimeoutError } from "../../runners/in-process.js";
import { CutShortError } from "../../runners/runner.js";
import type { Call, Outcome, Output } from "../call.js";
import { type Claimed, hasSideEffect } from "../claim/claim.js";
import type { Decided } from "../decide/decide.js";
import { failure, Refusal, refusalOfHandle, UNKNOWN_OUTCOME_ADVICE } from "../refusal.js";
import type { Ran } from "../run/run.js";
import { isSteered, remember } from "./remember.js";
import { decrypted, encrypted } from "./stored.js";

/** A runner has already cut its text. Its labels and marks fit in this much more, so they are not cut in turn. */
const RUNNER_NOTE_BYTES = 500;

export interface Ending {
  /** For the log. */
  outcome: CallOutcome;
  /** For the ledger. */
  state: Finish["state"];
  /** The encoded output or error. */
  result: string | null;
  reply: Outcome;
}

const refused = (refusal: Refusal): Outcome => ({ kind: "refusal", refusal });

/** A runner cuts its text before it is redacted, and may leave the first half of a secret. */
function withoutHalves({ job, rule, secrets }: Call, text: string): string {
  return job ? trimCuts(text, rule.maxOutputBytes, secrets.vault.known) : text;
}

function safeText(call: Call, text: string): string {
  return call.secrets.redactor.text(withoutHalves(call, text));
}

function budgetOf({ rule, job }: Call): (text: string) => string {
  return textBudget(rule.maxOutputBytes + (job ? RUNNER_NOTE_BYTES : 0));
}

function refusalOfCutShort(call: Call, error: CutShortError): Refusal {
  const timedOut = error instanceof TimeoutError;
  const printed = timedOut && error.output ? `\n${error.output}` : "";
  if (!hasSideEffect(call))
    return new Refusal(timedOut ? "timeout" : "tool_error", safeText(call, error.message + printed));
  return new Refusal(
    "outcome_unknown",
    safeText(call, `${error.message} ${UNKNOWN_OUTCOME_ADVICE}${printed}`),
  );
}

/** A pause's payload and an abort's error go on to streams and checkpoints, where the model's arguments are already. */
function rethrown({ secrets, input, isPause }: Call, error: unknown): Outcome {
  const redactor = isPause(error) ? secrets.dataRedactor : secrets.redactor;
  return { kind: "rethrow", error: redactor.deepBeyond(input.json, error) };
}

/** `output` is undefined for an error. */
function forLedger(call: Call, encoded: string, output?: Output): string {
  const { rule, secrets } = call;
  const unmasked = !rule.redact && secrets.detector.find(encoded).length > 0;
  const holds = unmasked || output?.holdsSecret(secrets);
  return holds ? encrypted(call, encoded) : encoded;
}

function endingOfError(call: Call, error: unknown): Ending {
  if (call.isPause(error))
    return { outcome: "paused", state: "paused", result: null, reply: rethrown(call, error) };
  const cutShort = {
    outcome: hasSideEffect(call) ? "unknown" : "failed",
    state: "unknown",
    result: null,
  } as const;
  if (call.signal?.aborted) return { ...cutShort, reply: rethrown(call, error) };
  if (error instanceof CutShortError) return { ...cutShort, reply: refused(refusalOfCutShort(call, error)) };
  const isOwn = error instanceof CallsealError && /^(runner|store)_unavailable$/.test(error.code);
  const message = isOwn
    ? failure("tool_error", error, call.seal.vault).message
    : budgetOf(call)(safeText(call, String(error)));
  const refusal = refusalOfHandle(error) ?? new Refusal("tool_error", message);
  const result = forLedger(call, JSON.stringify(message));
  return { outcome: "failed", state: "failed", result, reply: refused(refusal) };
}

async function endingOf(call: Call, ran: Ran): Promise<Ending> {
  switch (ran.kind) {
    case "returned": {
      const whole = call.job ? ran.output.mapText((text) => withoutHalves(call, text)) : ran.output;
      const output = whole.redacted(call.secrets).mapText(budgetOf(call));
      const encoded = await output.encode();
      const result = encoded === undefined ? null : forLedger(call, encoded, output);
      if (result !== null && output.reusable && !output.failed) ran.cache?.(result);
      const outcome = output.failed ? "failed" : "ran";
      return { outcome, state: "done", result, reply: { kind: "output", output } };
    }
    case "stored": {
      // It was redacted and bounded before it was stored.
      const { from, state, result } = ran;
      const encoded = decrypted(call, result);
      const reply: Outcome =
        state === "done"
          ? { kind: "output", output: await call.decode(encoded) }
          : refused(new Refusal("tool_error", JSON.parse(encoded)));
      return { outcome: from, state, result, reply };
    }
    case "aborted":
      // Nothing happened, so a resume may take the claim up again, as it does after the tool's own pause.
      call.draft.note({ verdict: "deny", reason: "aborted" });
      return { outcome: "refused", state: "paused", result: null, reply: rethrown(call, ran.error) };
    case "threw":
      return endingOfError(call, ran.error);
  }
}

function textOf(reply: Exclude<Outcome, { kind: "rethrow" }>): string {
  if (reply.kind === "refusal") return reply.refusal.message;
  const pieces: string[] = [];
  reply.output.mapText((text) => {
    pieces.push(text);
    return text;
  });
  return pieces.join("\n");
}

export async function release(call: Call, decided: Decided, claimed: Claimed, ran: Ran): Promise<Ending> {
  let ending: Ending;
  try {
    ending = await endingOf(call, ran);
  } catch (error) {
    // A call that ran long ago must not be reported as the tool's failure.
    if (ran.kind === "stored" && ran.from === "replayed") throw error;
    ending = endingOfError(call, error);
  }
  const { reply } = ending;
  const { taint } = decided;
  const attempt = claimed.kind === "permit" ? claimed.attempt : 0;
  if (reply.kind === "rethrow") {
    // A record that is not restored stays in doubt, which fails the rules that read it.
    await remember(call, decided, ending, attempt, () => "").catch(() => {});
    return ending;
  }
  try {
    // An edited call's reply repeats values that are not in the model's own call, where they would be known as echoes.
    const trust = !taint.outputIsTrusted
      ? "untrusted"
      : call.edit || isSteered(call, decided)
        ? "steered"
        : "trusted";
    if (trust === "untrusted") await taint.markWith(textOf(reply));
    else call.seal.trust.noteTrusted(call);
    const whole = ran.kind === "returned" ? { kind: "output" as const, output: ran.output } : reply;
    if (ending.outcome === "ran") decided.onResult?.(textOf(whole));
    await remember(call, decided, ending, attempt, () => textOf(whole));
    return { ...ending, reply: { ...reply, trust } };
  } catch (error) {
    return { ...ending, reply: refused(failure("result_withheld", error, call.seal.vault)) };
  }
}
