// What a page is told of a request, and of the others in its turn.
import type { SqlTask } from "../../store/sql.js";
import { maySign, peopleIn } from "../../verify/grant.js";
import { lifeOfRequest } from "../activity/request-life.js";
import type { CallLife, CallState } from "../activity/views.js";
import { findMarked } from "../ledger/marks.js";
import { signatory } from "../team/groups.js";
import { activePasskeys, type PersonsPasskey } from "../team/passkeys.js";
import { findGrant } from "./grants.js";
import { existingRequest, requestsOfTurn, type StoredRequest } from "./request-rows.js";
import type { RequestView, TurnCall } from "./views.js";

const PREVIEW_CHARACTERS = 120;

export function* eligiblePasskeys({ terms, approvals, needs }: StoredRequest): SqlTask<PersonsPasskey[]> {
  if (needs !== "passkey") return [];
  const eligible: PersonsPasskey[] = [];
  for (const passkey of yield* activePasskeys()) {
    const { person, role } = passkey;
    const hasRole = role === "administrator" || (role === "approver" && !terms.administratorsOnly);
    if (hasRole && maySign(yield* signatory(person), terms, approvals)) eligible.push(passkey);
  }
  return eligible;
}

/** A call's life goes on under the request that follows an edit, and this one has ended. */
function stateOf({ id }: StoredRequest, life: CallLife | undefined): CallState {
  if (!life) return "unknown";
  return life.request !== undefined && life.request !== id ? "edited" : life.state;
}

/** `viewer` is the person who is signed in, if anyone is. */
export function* requestView(id: string, viewer?: string): SqlTask<RequestView> {
  // The life is read first, so that a page never learns an outcome before the signatures behind it.
  const life = yield* lifeOfRequest(id);
  const request = yield* existingRequest(id);
  const { status, intent, challenge, why, terms, approvals, grant } = request;
  const passkeys = yield* eligiblePasskeys(request);
  const marked = yield* findMarked(intent.agent, intent.thread);
  const isEnrolled =
    viewer !== undefined && (yield* activePasskeys()).some(({ person }) => person === viewer);
  return {
    id,
    status,
    state: stateOf(request, life),
    life: life && { ...life, args: undefined },
    intent,
    challenge,
    why,
    terms,
    summary: request.summary,
    withdrawn: request.withdrawn,
    origins: request.origins,
    files: request.files,
    findings: marked?.findings,
    risk: marked?.mark.risk,
    grant,
    granted: grant && (yield* findGrant(id)),
    confirmed: request.confirmation && true,
    reason: request.reason,
    signedBy: peopleIn(approvals),
    signedWith: approvals.map(({ assertion }) => assertion.id),
    signatories: approvals.map(({ person, groups }) => ({ person, groups })),
    credentialIds: passkeys.map((key) => key.id),
    viewerMaySign: isEnrolled ? passkeys.some(({ person }) => person === viewer) : undefined,
  };
}

export function* turnOf(id: string): SqlTask<TurnCall[]> {
  const requests = yield* requestsOfTurn(yield* existingRequest(id));
  const calls: TurnCall[] = [];
  for (const request of requests) {
    const { id, summary, intent } = request;
    const json = JSON.stringify(intent.args);
    calls.push({
      id,
      summary: summary ?? `Run ${intent.tool}`,
      preview: json.length > PREVIEW_CHARACTERS ? `${json.slice(0, PREVIEW_CHARACTERS)}…` : json,
      state: stateOf(request, yield* lifeOfRequest(id)),
    });
  }
  return calls;
}
