// Approve: gets the signatures that a call needs. Nothing here lets a call through on the graph's word. A resume
// value is read in one place, `followRequest`, where it can only reject or edit; "approved" comes from the service alone.
import { randomBytes } from "node:crypto";
import { fromBase64url } from "#crypto";
import { extended } from "../../platform/extended.js";
import { recipientsAt } from "../../policy/recipients.js";
import { isStricter } from "../../policy/types.js";
import type { Asking, Claim, Claiming, RecordedRequest, SignedIntent } from "../../protocol/authority.js";
import { hashOfEdit } from "../../service/approvals/edits.js";
import {
  challengeOf,
  editedIntent,
  INTENT_VERSION,
  type Intent,
  USER_INTENT_VERSION,
} from "../../verify/intent.js";
import { describeShortfall } from "../budget/report.js";
import type { Call, Objection, Wait } from "../call.js";
import { snapshot } from "../check/arguments.js";
import type { Decided } from "../decide/decide.js";
import { MAX_VALUE_SHOWN } from "../decide/escalate.js";
import { grantable } from "../decide/grantable.js";
import { restoredArgs, storedArgs, storedHash, urlMasker } from "../record/stored-args.js";
import { Refusal } from "../refusal.js";
import { storedReason } from "./confirm.js";
import { changesIn, lacksEdits } from "./edit.js";
import { filesAtStake } from "./files.js";
import { summarize } from "./waiting.js";

/** What to claim the call with. The service checks that the people who must sign have signed. */
export type Approval =
  | { kind: "not_needed" }
  | {
      kind: "signed";
      signed: SignedIntent &
        Pick<Claiming, "answers" | "quorum" | "approvers" | "also" | "needsConfirmation">;
    }
  | { kind: "claimed_before"; claim: Claim };

type Approving = Approval | Exclude<Wait, { kind: "busy" }>;
type Terms = Pick<Claiming, "quorum" | "approvers" | "also" | "grant">;

type Needs = RecordedRequest["needs"];

/** A delegation that wants a person wants a passkey. */
function needsOf({ decision: { verdict }, status }: Decided): Needs {
  if (verdict === "passkey" || status.needsPerson) return "passkey";
  return verdict === "confirm" ? "confirm" : "agent";
}

function termsOf(call: Call, decided: Decided): Terms {
  return { ...call.rule.signersFor(decided.decision), grant: grantable(call, decided) };
}

export function sign({ authority, rule }: Call, intent: Intent, { decision }: Decided): SignedIntent {
  const signature = authority.signer.sign(fromBase64url(challengeOf(intent)));
  const recipients = [...(decision.paths ?? []), ...recipientsAt(intent.args, rule.recipientArguments)];
  return { intent, signature, charges: decision.charges ?? [], recipients };
}

export function newIntent(call: Call, { signed, status }: Decided): Intent {
  const { authority, thread, task, tool, rule, user } = call;
  const { nonce, expiresAt } = status;
  const agent = authority.agentId;
  return {
    ...(user ? { version: USER_INTENT_VERSION, user: user.id } : { version: INTENT_VERSION }),
    agent,
    thread,
    task,
    tool,
    args: storedArgs(call, signed).json,
    policy: rule.hash,
    nonce,
    expiresAt,
  };
}

/** Refuses a call that may not or could not run, before anyone signs for it. */
async function refuseIfUnable(call: Call, decided: Decided): Promise<void> {
  const { decision, status } = decided;
  try {
    if (decision.verdict === "deny") throw new Refusal(decision.reason, decision.message);
    await call.seal.dispatcher.refuseIfUnable(call, decided);
    const shortfall = await call.seal.meter.countCall(call);
    if (shortfall)
      throw new Refusal("budget_exceeded", `${describeShortfall(shortfall)} This call did not run.`);
  } catch (error) {
    // The call ends here, so nobody should be asked to sign it any more.
    if (status.request) await call.authority.reject(status.request.id, "policy");
    throw error;
  }
}

/** Tells whether the resume has changed the request. An edit that cannot be taken still stops what it objects to. */
async function heed(call: Call, request: RecordedRequest, objection: Objection): Promise<boolean> {
  const { authority, seal } = call;
  if (objection.kind === "reject") {
    await authority.reject(request.id, "resume value", storedReason(seal.vault, objection.reason));
    return true;
  }
  if (objection.key === call.edit?.stored.resumed) return false;
  try {
    const changes = changesIn(call, request, objection);
    if (changes) await authority.edit({ id: request.id, changes });
    return changes !== undefined;
  } catch (error) {
    await authority.reject(request.id, "resume value");
    throw error;
  }
}

/** The intent that the editor answered for, if the call has come out of its checks as just that. */
function intentAfterEdit(call: Call, decided: Decided, { intent, edit }: RecordedRequest): Intent {
  const [fresh, answered] = [newIntent(call, decided), editedIntent(intent, edit?.set ?? {})];
  const isAnswered =
    !edit?.resumed && challengeOf({ ...answered, args: fresh.args }) === challengeOf(answered);
  return isAnswered ? answered : fresh;
}

async function followRequest(call: Call, decided: Decided, request: RecordedRequest): Promise<Approving> {
  const terms = termsOf(call, decided);
  if (request.status === "rejected") {
    const reason = request.reason ? ` The reason given: ${call.secrets.redactor.text(request.reason)}` : "";
    throw new Refusal(
      "rejected",
      `This call was rejected, and did not run. Do not repeat it unless asked to.${reason}`,
    );
  }
  if (request.status === "expired") {
    throw new Refusal("approval_expired", "The time to approve and run this call is over. It did not run.");
  }
  const answers = call.pause?.takeAnswers(request.answers);
  if (answers?.objection && (await heed(call, request, answers.objection))) return { kind: "raced" };
  if (request.status === "edited" && call.edit) {
    const signed = sign(call, intentAfterEdit(call, decided, request), decided);
    // An earlier resume's edit, even one that changed nothing, must not undo this one when it is replayed.
    const resumed = answers?.objection?.kind === "edit" ? answers.objection.key : call.edit.stored.resumed;
    const replaces = {
      id: request.id,
      edit: hashOfEdit(request.edit),
      changes: { ...call.edit.stored, resumed },
    };
    return askPerson(call, decided, { ...signed, ...terms, replaces });
  }
  const asked = restoredArgs(call, request.intent.args);
  if (!asked || snapshot(asked, Number.POSITIVE_INFINITY).hash !== decided.signed.hash) {
    await call.authority.reject(request.id, "changed arguments");
    throw new Refusal("arguments_changed", "The arguments changed after a person was asked. It did not run.");
  }
  if (request.status === "pending") return { kind: "person", request, isNew: false };
  const signed = sign(call, request.intent, decided);
  // The stricter of what was asked and what the policy says now. The service holds the answer to that.
  const needs = isStricter(request.needs, needsOf(decided)) ? request.needs : needsOf(decided);
  const consent = needs === "passkey" ? terms : { quorum: 0, needsConfirmation: needs === "confirm" };
  return { kind: "signed", signed: { ...signed, ...consent, answers: answers?.count ?? 0 } };
}

async function askPerson(
  call: Call,
  decided: Decided,
  signed: SignedIntent & Terms & Pick<Asking, "replaces">,
): Promise<Approving> {
  const { decision } = decided;
  const hide = urlMasker(call, decided.signed, MAX_VALUE_SHOWN);
  const origins = decided.origins?.map((origin) => ({ ...origin, value: hide(origin.value) }));
  const id = randomBytes(16).toString("hex");
  const needs = needsOf(decided);
  const editable = call.rule.editable.length > 0 ? call.rule.editable : undefined;
  const why =
    decision.verdict === "passkey" || needs !== "passkey"
      ? hide(decision.message)
      : "The agent's delegation says that a person must sign each call.";
  const summary = summarize(call, decided, signed.intent, hide);
  const reply = await call.authority.ask({
    summary,
    pausedAt: call.checkpoints?.position,
    ...signed,
    ...(needs !== "passkey" && { quorum: 1, approvers: undefined, also: undefined, grant: undefined }),
    needs,
    editable,
    id,
    why,
    origins,
    files: await filesAtStake(call, signed.intent.args),
    inputHash: storedHash(call, call.input),
  });
  if (reply.status === "denied") throw new Refusal(reply.code, reply.message);
  if (reply.status === "raced" || reply.answered) return { kind: "raced" };
  return {
    kind: "person",
    request: { id, intent: signed.intent, summary, why, needs, editable },
    isNew: true,
  };
}

export async function approve(call: Call, decided: Decided): Promise<Approving> {
  const { decision, status } = decided;
  if (status.request && lacksEdits(call, status.request)) return { kind: "edited", request: status.request };
  if (status.claim) return { kind: "claimed_before", claim: status.claim };
  if (status.denial) throw new Refusal(status.denial.code, status.denial.message);
  await refuseIfUnable(call, decided);
  // Comes before the verdict, so that a looser policy cannot undo a question that was already asked.
  if (status.request) return followRequest(call, decided, status.request);
  if (decision.verdict === "allow" && !decision.charges?.length) return { kind: "not_needed" };

  const signed = sign(call, newIntent(call, decided), decided);
  if (needsOf(decided) === "agent")
    return { kind: "signed", signed: extended(signed, { quorum: 0, answers: 0 }) };
  const terms = termsOf(call, decided);
  if (terms.grant && status.hasGrant && !call.progress.grantRefused)
    return { kind: "signed", signed: { ...signed, ...terms, answers: 0 } };
  return askPerson(call, decided, { ...signed, ...terms });
}
