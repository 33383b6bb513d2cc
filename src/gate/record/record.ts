// Record: a call is answered only from `record`, `deny` or `refuseUnadmitted`, and each writes to the log first.
import { randomUUID } from "node:crypto";
import { sha256 } from "#crypto";
import type { CallOutcome, CallRecord, CallStart } from "../../audit/events.js";
import { reportCall } from "../../audit/telemetry.js";
import type { Vault } from "../../content/secrets/vault.js";
import { logFailure } from "../../platform/log.js";
import type { Authority, CallName } from "../../protocol/authority.js";
import { withAuthority } from "../../service/in-flight.js";
import { noteOwner } from "../approve/owner.js";
import type { Arrival, Call, Outcome, SealState } from "../call.js";
import { type Snapshot, snapshot } from "../check/arguments.js";
import { refuseKnownValues } from "../check/check.js";
import { type Claimed, hasSideEffect } from "../claim/claim.js";
import { failure, Refusal } from "../refusal.js";
import type { Ending } from "../result/release.js";
import { loggedUnlistedCall } from "./logged-args.js";
import { holdsSecret } from "./stored-args.js";

const MAX_STORED_RESULT_CHARACTERS = 4_000_000;
/** What a shared service takes. */
const MAX_SENTENCE_LENGTH = 2000;
/** The code of each does not say which one refused. */
const NAMES_A_RULE = ["condition_failed", "limit_exceeded", "budget_exceeded"];
const MAX_NAME_LENGTH = 200;
const MAX_HASHED_BYTES = 1_000_000;

export type UsersCall = CallName & Partial<Pick<Arrival, "user">>;

/** Gathers a call's audit record as it goes through the pipeline. */
export class AuditDraft {
  readonly facts: Omit<CallRecord, "outcome" | "ms"> & CallStart;
  readonly #startedAt = performance.now();

  constructor({ thread, task, tool, user }: UsersCall) {
    this.facts = {
      thread,
      task,
      tool,
      user: user?.id,
      pass: randomUUID(),
      verdict: "deny",
      reason: "gate_unavailable",
    };
  }

  note(facts: Partial<CallRecord>): void {
    Object.assign(this.facts, facts);
  }

  start(): CallStart {
    const { pass, argsHash, policy, verdict, reason } = this.facts;
    return { pass, argsHash, policy, verdict, reason };
  }

  end(outcome: CallOutcome, last?: Partial<CallRecord>): CallRecord {
    const ms = Math.round((performance.now() - this.#startedAt) * 1000) / 1000;
    const record: CallRecord = Object.assign({}, this.facts, { outcome, ms }, last);
    reportCall(record);
    return record;
  }
}

/** From the arguments as the log keeps them, so it holds no secret. */
function noteSummary({ rule, draft }: Pick<Arrival, "rule" | "draft">): void {
  const summary = draft.facts.kept && rule.summary?.fill(draft.facts.kept.args);
  if (summary && summary.length <= MAX_SENTENCE_LENGTH) draft.note({ summary: summary.toWellFormed() });
}

/** A signed call's record commits with its result. */
export async function record(
  call: Call,
  claimed: Claimed,
  { outcome, state, result }: Ending,
): Promise<void> {
  const { authority, thread, task, tool } = call;
  if (claimed.kind === "unsigned" && outcome === "paused") await noteOwner(call);
  noteSummary(call);
  const entry = call.draft.end(outcome, { resultHash: result === null ? undefined : sha256(result) });
  if (claimed.kind !== "permit") return authority.record(entry);
  const stored = (result?.length ?? 0) > MAX_STORED_RESULT_CHARACTERS ? null : result;
  const finish = { thread, task, tool, attempt: claimed.attempt, state, result: stored };
  // The effect has happened, so the model is told of it even if the ledger cannot be.
  await authority.finish({ ...finish, sideEffect: hasSideEffect(call) }, entry).catch((error) => {
    logFailure("a call ran, and its result was not stored", error);
    call.seal.cache.clear();
    return authority.record(entry);
  });
}

/** With a hash of arguments that hold a secret, anyone could test guesses of it. */
function hashOf(args: Snapshot | undefined): string | undefined {
  return args && !holdsSecret(args) ? args.hash : undefined;
}

function snapshotIfHarmless(vault: Vault, args: unknown): Snapshot | undefined {
  try {
    refuseKnownValues(vault, args);
    return snapshot(args, MAX_HASHED_BYTES);
  } catch {
    return undefined;
  }
}

/** A message may quote an argument, so it is logged only where the log has every argument as it is. */
function loggedMessage(
  { vault }: SealState,
  { facts: { kept } }: AuditDraft,
  { code, message }: Refusal,
): string | undefined {
  if (!NAMES_A_RULE.includes(code) || !kept || kept.inexact) return undefined;
  return vault.redactorFor([]).text(message).slice(0, MAX_SENTENCE_LENGTH).toWellFormed();
}

async function recordRefusal(seal: SealState, draft: AuditDraft, error: unknown): Promise<Refusal> {
  const refusal = error instanceof Refusal ? error : failure("gate_unavailable", error, seal.vault);
  const outcome = refusal.code === "outcome_unknown" ? "unknown" : "refused";
  // With no store there is nowhere to record this, and the refusal stands all the same.
  await seal
    .authority()
    .then((authority) =>
      authority.record(
        draft.end(outcome, {
          verdict: "deny",
          reason: refusal.code,
          message: loggedMessage(seal, draft, refusal),
        }),
      ),
    )
    .catch(() => {});
  return refusal;
}

/** What woke a call that is then refused must not answer the next interrupt in its task, now or on a replay. */
async function spendWakeUps(authority: Authority, { pause, progress: { request } }: Arrival): Promise<void> {
  const taken = request && pause?.takeAnswers(request.answers);
  if (taken && request.answers === undefined) await authority.noteAnswers(request.id, taken.count);
}

/** Ends a call that a stage refused or failed on. Only the graph's pause or abort goes on as it came. */
export async function deny(call: Arrival, error: unknown): Promise<Outcome> {
  const { seal, draft } = call;
  if (call.isPause(error)) return { kind: "rethrow", error };
  const { argsHash, kept } = draft.facts;
  if (!kept) {
    const args = snapshotIfHarmless(seal.vault, call.given);
    draft.note({
      argsHash: argsHash ?? hashOf(args),
      args: args && loggedUnlistedCall(call.tool, args.json, seal.vault)?.args,
    });
  }
  noteSummary(call);
  if (call.signal?.aborted) {
    await recordRefusal(seal, draft, new Refusal("aborted", "The run was aborted before this call began."));
    return { kind: "rethrow", error };
  }
  if (call.progress.request)
    await withAuthority(seal.authority, (authority) => spendWakeUps(authority, call)).catch(() => {});
  return { kind: "refusal", refusal: await recordRefusal(seal, draft, error) };
}

/** The model may have made up the tool's name, so that is masked and cut too. */
export function refuseUnadmitted(
  seal: SealState,
  name: UsersCall,
  given: unknown,
  error: unknown,
): Promise<Refusal> {
  const tool = seal.vault.knownRedactor.text(name.tool).slice(0, MAX_NAME_LENGTH).toWellFormed();
  const draft = new AuditDraft({ ...name, tool });
  const args = snapshotIfHarmless(seal.vault, given);
  // Logged, so that `policy diff` can tell what a new entry for the tool would have done.
  const isUnlisted = error instanceof Refusal && error.code === "no_policy";
  const logged = args && loggedUnlistedCall(tool, args.json, seal.vault);
  draft.note({ argsHash: hashOf(args), ...(isUnlisted ? { kept: logged } : { args: logged?.args }) });
  return recordRefusal(seal, draft, error);
}
