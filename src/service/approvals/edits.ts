// An edit ends a request. Once the gate has judged the changed call, a new request takes its place under the same
// call key. The ledger gives one claim for a key, so all versions of a call have one effect at most between them.
import { sha256 } from "#crypto";
import type { Log } from "../../audit/journal.js";
import { CallsealError } from "../../errors.js";
import type { SqlTask } from "../../store/sql.js";
import { canonicalJson } from "../../verify/canonical.js";
import { hasQuorum, maySign } from "../../verify/grant.js";
import { printable } from "../../visible.js";
import type { Changes } from "../shapes.js";
import { signatory } from "../team/groups.js";
import { findGrant, revokeGrant } from "./grants.js";
import {
  type EditorsAnswer,
  markEdited,
  type StoredRequest,
  saveApprovals,
  saveConfirmation,
} from "./request-rows.js";
import type { Terms } from "./views.js";

export const namesIn = ({ set, unset = [] }: Changes): string[] => [...Object.keys(set), ...unset];

export const hashOfEdit = (edit: Changes | undefined): string => sha256(canonicalJson(edit ?? null));

/** Why these arguments may not be changed, if so. */
export function editProblem(names: readonly string[], editable: readonly string[] = []): string | undefined {
  const fixed = names.find((name) => !editable.includes(name));
  if (fixed === undefined) return undefined;
  return `"${printable(fixed, 100)}" cannot be edited. The policy's editable lists ${editable.join(", ") || "nothing"}.`;
}

/** False when it is too late. */
export function* saveEdit(
  { id, intent: { agent, thread }, terms }: StoredRequest,
  { changes, by, answer }: { changes: Changes; by: string; answer?: EditorsAnswer },
  log: Log,
): SqlTask<boolean> {
  const problem = editProblem(namesIn(changes), terms.editable);
  if (problem) throw new CallsealError("forbidden", problem);
  if (!(yield* markEdited(id, changes, answer))) return false;
  log({ kind: "edited", agent, thread, request: id, by, arguments: namesIn(changes) });
  if (yield* findGrant(id)) yield* revokeGrant(id, by, log);
  return true;
}

/** Counts an editor's answer for the new request, if it is on that very intent. Tells whether nobody is left to ask. */
export function* carryAnswer(
  answer: EditorsAnswer | undefined,
  {
    id,
    challenge,
    intent,
    terms,
    agentKey,
  }: Pick<StoredRequest, "id" | "challenge" | "intent"> & { terms: Terms; agentKey: string },
  log: Log,
): SqlTask<boolean> {
  const { approval, confirmation } =
    answer?.challenge === challenge ? answer : ({} as Partial<EditorsAnswer>);
  const about = { agent: intent.agent, thread: intent.thread, request: id, challenge };
  const needsPasskey = (terms.needs ?? "passkey") === "passkey";
  if (confirmation && !needsPasskey) {
    yield* saveConfirmation(id, confirmation);
    log({ kind: "confirmed", ...about, confirmation, agentKey });
    return true;
  }
  const signed = approval && { ...approval, ...(yield* signatory(approval.person)) };
  if (signed && (!needsPasskey || maySign(signed, terms))) {
    const complete = !needsPasskey || hasQuorum([signed], terms);
    yield* saveApprovals(id, [signed], complete);
    log({ kind: "approved", ...about, approval, complete });
    return complete;
  }
  if (terms.needs === "agent") yield* saveApprovals(id, [], true);
  return terms.needs === "agent";
}
