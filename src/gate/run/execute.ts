// Cache or run, then redact and bound. Whatever the tool does, the result is an `Ending`: nothing is thrown from here.
import type { CallOutcome } from "../../audit/events.js";
import { textBudget } from "../../content/bound.js";
import { trimCuts } from "../../content/secrets/unfinished.js";
import { CallsealError } from "../../errors.js";
import { TimeoutError } from "../../runners/in-process.js";
import { CutShortError } from "../../runners/runner.js";
import type { Finish } from "../../service/authority.js";
import type { Call, Outcome, Output } from "../call.js";
import type { Replay } from "../claim/ledger.js";
import type { Judged } from "../decide/judge.js";
import { Refusal, UNKNOWN_OUTCOME_ADVICE } from "../refusal.js";
import type { Lookup } from "./cache.js";

/** A runner has already cut its text. Its labels and marks fit in this much more, so they are not cut in turn. */
const RUNNER_NOTE_BYTES = 500;

export interface Ending {
  outcome: CallOutcome;
  /** What the ledger should say. */
  state: Finish["state"];
  /** The encoded output or error. */
  result: string | null;
  /** `rethrow` is the graph's own business: a pause or an abort. */
  reply: Outcome | { rethrow: unknown };
}

export function hasSideEffect({ rule }: Call): boolean {
  return rule.risk !== "read" && rule.cacheTtlMs === undefined;
}

export async function replay(call: Call, { state, result }: Replay, outcome: CallOutcome): Promise<Ending> {
  const reply =
    state === "done"
      ? { output: await call.decode(result) }
      : { refusal: new Refusal("tool_error", JSON.parse(result)) };
  return { outcome, state, result, reply };
}

function refusalOfHandle(error: unknown): Refusal | undefined {
  const refused = error instanceof CallsealError && error.code === "secret_refused";
  return refused ? new Refusal("secret_refused", error.message) : undefined;
}

/** The judged arguments with values in place of handles. Throws a `Refusal` for a handle that is out of place. */
export function withValues({ secrets }: Call, { args, decision }: Judged): Judged["args"] {
  try {
    return secrets.reveal(args, decision);
  } catch (error) {
    throw refusalOfHandle(error) ?? error;
  }
}

/** A runner cuts its text before it is redacted, and may leave the first half of a secret. */
function withoutHalves({ work, rule, secrets }: Call, text: string): string {
  return work ? trimCuts(text, rule.maxOutputBytes, secrets.vault.known) : text;
}

function safeText(call: Call, text: string): string {
  return call.secrets.redactor.text(withoutHalves(call, text));
}

function budgetOf({ rule, work }: Call): (text: string) => string {
  return textBudget(rule.maxOutputBytes + (work ? RUNNER_NOTE_BYTES : 0));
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
function rethrown({ secrets, input }: Call, error: unknown): Ending["reply"] {
  return { rethrow: secrets.redactor.deepBeyond(input.json, error) };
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
  if (error instanceof CutShortError)
    return { ...cutShort, reply: { refusal: refusalOfCutShort(call, error) } };
  const message = budgetOf(call)(safeText(call, String(error)));
  const refusal = refusalOfHandle(error) ?? new Refusal("tool_error", message);
  return { outcome: "failed", state: "failed", result: JSON.stringify(message), reply: { refusal } };
}

export async function execute(call: Call, run: () => Promise<Output>, cache: Lookup): Promise<Ending> {
  try {
    if (cache && "hit" in cache) return await replay(call, { state: "done", result: cache.hit }, "cached");
    const raw = await run();
    const whole = call.work ? raw.mapText((text) => withoutHalves(call, text)) : raw;
    const output = whole.redacted(call.secrets.redactor).mapText(budgetOf(call));
    const result = (await output.encode()) ?? null;
    if (result !== null && output.reusable && !output.failed) cache?.save(result);
    return { outcome: output.failed ? "failed" : "ran", state: "done", result, reply: { output } };
  } catch (error) {
    return endingOfError(call, error);
  }
}
