// A person's answers to a request: a passkey's signature, a confirmation, an edit or a rejection.
import type { AuthenticationResponseJSON } from "@simplewebauthn/server";
import type { Change } from "../../audit/journal.js";
import { CallsealError } from "../../errors.js";
import type { SqlTask } from "../../store/sql.js";
import type { JsonObject } from "../../verify/canonical.js";
import {
  challengeOfGrant,
  covers,
  type Grant,
  type GrantBounds,
  grantFor,
  hasQuorum,
} from "../../verify/grant.js";
import { challengeOf, editedIntent } from "../../verify/intent.js";
import { type PasskeyApproval, verifyPasskeyApproval } from "../../verify/passkey.js";
import { type Confirmation, verifyConfirmation } from "../../verify/receipt.js";
import type { Backing } from "../core.js";
import { threadKey } from "../ledger/marks.js";
import type { Changes } from "../shapes.js";
import { SERVICE_AGENT } from "../team/agents.js";
import { applyDelegationRequest } from "../team/delegations.js";
import { signatory } from "../team/groups.js";
import type { PersonsPasskey } from "../team/passkeys.js";
import { saveEdit } from "./edits.js";
import { findGrant, insertGrant, revokeGrant } from "./grants.js";
import {
  existingRequest,
  markRejected,
  pendingRequests,
  requestById,
  type StoredRequest,
  saveAnswers,
  saveApprovals,
  saveConfirmation,
  saveProposedGrant,
} from "./request-rows.js";
import { eligiblePasskeys, requestView, turnOf } from "./request-view.js";
import type { RequestView, TurnCall } from "./views.js";
import { Watcher } from "./watcher.js";

/** Runs under the lock, and throws if the person has lost the right to answer since they were let in. */
export type RightCheck = () => SqlTask<unknown>;

function requirePending({ status }: StoredRequest): void {
  if (status !== "pending") throw new CallsealError("conflict", `This request is already ${status}.`);
}

function* signerOf(request: StoredRequest, credentialId: string): SqlTask<PersonsPasskey> {
  requirePending(request);
  const passkey = (yield* eligiblePasskeys(request)).find(({ id }) => id === credentialId);
  if (passkey) return passkey;
  throw new CallsealError(
    "verification_failed",
    "This passkey is not enrolled here, may not sign this request, or belongs to someone who already has or is no longer needed.",
  );
}

/** A page takes its time from the service only when its own clock is off by more than a few seconds. */
const CLOCK_SLACK_MS = 10_000;

function proposedGrant({ intent, terms }: StoredRequest, bounds: GrantBounds): Grant {
  const offer = terms.grant;
  if (!offer) throw new CallsealError("forbidden", "This call takes no grant.");
  const grant = grantFor(intent, terms, bounds);
  const withinOffer =
    bounds.calls <= offer.calls &&
    Date.parse(bounds.expiresAt) <= Date.now() + offer.minutes * 60_000 + CLOCK_SLACK_MS &&
    (bounds.folder === undefined || offer.folders?.includes(bounds.folder));
  if (withinOffer && covers(grant, intent, Date.now())) return grant;
  throw new CallsealError(
    "invalid_request",
    "The grant is wider than the policy permits, or does not cover this call.",
  );
}

function challengeToSign({ challenge, grant }: StoredRequest): string {
  return grant ? challengeOfGrant(grant) : challenge;
}

export class Requests {
  readonly #backing: Backing;
  readonly #watcher: Watcher;

  constructor(backing: Backing) {
    this.#backing = backing;
    this.#watcher = new Watcher(backing.database);
  }

  /** Everyone's, or one agent's. */
  pending(agent?: string): Promise<StoredRequest[]> {
    return this.#backing.database.read(pendingRequests(agent));
  }

  find(id: string): Promise<StoredRequest> {
    return this.#backing.database.read(existingRequest(id));
  }

  view(id: string, viewer?: string): Promise<RequestView> {
    return this.#backing.database.read(requestView(id, viewer));
  }

  turn(id: string): Promise<TurnCall[]> {
    return this.#backing.database.read(turnOf(id));
  }

  /** With `bounds`, the first signer signs a grant in place of the call. */
  async approve(
    id: string,
    assertion: AuthenticationResponseJSON,
    origin: string,
    bounds?: GrantBounds,
  ): Promise<void> {
    const asked = await this.find(id);
    const { intent } = asked;
    const grant = bounds ? proposedGrant(asked, bounds) : asked.grant;
    const challenge = challengeToSign({ ...asked, grant });
    const approval = await this.#approvalOf(asked, challenge, assertion, origin);
    await this.#answer(asked, function* (log) {
      // Checked again under the lock: someone else may have answered, or the passkey been removed.
      const request = (yield* requestById(id)) ?? asked;
      yield* signerOf(request, assertion.id);
      if (request.approvals.length > 0 && challengeToSign(request) !== challenge) {
        throw new CallsealError(
          "conflict",
          "Someone has just signed on other terms. Read them, then answer again.",
        );
      }
      if (request.terms.grant) yield* saveProposedGrant(request, grant);
      const approvals = [...request.approvals, { ...approval, ...(yield* signatory(approval.person)) }];
      const complete = hasQuorum(approvals, request.terms);
      yield* saveApprovals(id, approvals, complete);
      log({
        kind: "approved",
        agent: intent.agent,
        thread: intent.thread,
        request: id,
        challenge,
        approval,
        complete,
      });
      if (complete && grant) yield* insertGrant(id, grant, approvals, log);
      if (complete) yield* applyDelegationRequest(id, approvals, log);
    });
  }

  /** The assertion is on the intent with these values in place. */
  async approveEdited(
    id: string,
    set: JsonObject,
    assertion: AuthenticationResponseJSON,
    origin: string,
  ): Promise<void> {
    const asked = await this.find(id);
    if (Object.keys(set).length === 0)
      throw new CallsealError("invalid_request", "The edit changes nothing.");
    const challenge = challengeOf(editedIntent(asked.intent, set));
    const approval = await this.#approvalOf(asked, challenge, assertion, origin);
    await this.#answer(asked, function* (log) {
      yield* signerOf((yield* requestById(id)) ?? asked, assertion.id);
      yield* saveEdit(asked, { changes: { set }, by: approval.person, answer: { challenge, approval } }, log);
    });
  }

  /** With `set`, the confirmation is on the intent with those values in place. The same one again changes nothing. */
  async confirm(id: string, confirmation: Confirmation, agentKey: string, set?: JsonObject): Promise<void> {
    const asked = await this.find(id);
    const { agent, thread, user } = asked.intent;
    if (asked.needs === "passkey")
      throw new CallsealError(
        "forbidden",
        "This call needs a person's passkey. A confirmation cannot approve it.",
      );
    const challenge = set ? challengeOf(editedIntent(asked.intent, set)) : asked.challenge;
    if (!verifyConfirmation(confirmation, { challenge, user, agentKey }))
      throw new CallsealError(
        "verification_failed",
        "The confirmation is not that of this call and its user.",
      );
    await this.#answer(asked, function* (log) {
      const request = (yield* requestById(id)) ?? asked;
      const given = { approved: request, edited: request.editorsAnswer }[request.status as string];
      if (given?.confirmation?.signature === confirmation.signature) return;
      requirePending(request);
      if (set) {
        yield* saveEdit(
          request,
          { changes: { set }, by: "its user", answer: { challenge, confirmation } },
          log,
        );
        return;
      }
      yield* saveConfirmation(id, confirmation);
      log({ kind: "confirmed", agent, thread, request: id, challenge, confirmation, agentKey });
    });
  }

  /** An edit that approves nothing. It ends even an approved request, unless its call has been claimed. */
  async edit(id: string, changes: Changes, by: string): Promise<void> {
    const request = await this.find(id);
    await this.#answer(request, (log) => saveEdit(request, { changes, by }, log));
  }

  async noteAnswers(id: string, answers: number): Promise<void> {
    await this.#answer(await this.find(id), () => saveAnswers(id, answers));
  }

  /** Rejects a request, even an approved one and its grant, unless its call has been claimed. False when it is too late. */
  async reject(id: string, by: string, reason?: string, checkRight?: RightCheck): Promise<boolean> {
    const request = await this.find(id);
    const { agent, thread } = request.intent;
    return this.#answer(request, function* (log) {
      if (checkRight) yield* checkRight();
      if (!(yield* markRejected(id, reason))) return false;
      log({ kind: "rejected", agent, thread, request: id, by, reason });
      if (yield* findGrant(id)) yield* revokeGrant(id, by, log);
      return true;
    });
  }

  revokeGrant(id: string, by: string, checkRight?: RightCheck): Promise<void> {
    return this.#backing.journal.commit(function* (log) {
      if (checkRight) yield* checkRight();
      yield* revokeGrant(id, by, log);
    });
  }

  settled(id: string, signal?: AbortSignal): Promise<void> {
    return this.#watcher.settled(id, signal);
  }

  close(): void {
    this.#watcher.close();
  }

  /** An answer takes its thread's lock, as the call's claim does. One that may grant a delegation runs alone. */
  #answer<Result>({ intent: { agent, thread } }: StoredRequest, change: Change<Result>): Promise<Result> {
    const keys = agent === SERVICE_AGENT ? undefined : [threadKey(agent, thread)];
    return this.#backing.journal.commit(change, { keys });
  }

  async #approvalOf(
    request: StoredRequest,
    challenge: string,
    assertion: AuthenticationResponseJSON,
    origin: string,
  ): Promise<PasskeyApproval> {
    const passkey = await this.#backing.database.read(signerOf(request, assertion.id));
    const approval = { person: passkey.person, origin, assertion };
    if (await verifyPasskeyApproval(approval, challenge, passkey)) return approval;
    throw new CallsealError("verification_failed", "The passkey did not sign this request on this page.");
  }
}
