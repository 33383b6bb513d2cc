// A person's half of a passkey approval.
import type { AuthenticationResponseJSON } from "@simplewebauthn/server";
import { CallsealError } from "../errors.js";
import type { Work } from "../store/sql.js";
import { verifyPasskeyApproval } from "../verify/passkey.js";
import type { Backing } from "./core.js";
import {
  markRejected,
  pendingRequests,
  requestById,
  type StoredRequest,
  saveApprovals,
} from "./request-rows.js";
import { applyDelegationRequest } from "./team/delegations.js";
import { activePasskeys, type PersonsPasskey } from "./team/passkeys.js";
import type { RequestView } from "./views.js";
import { Watcher } from "./watcher.js";

function* eligiblePasskeys({ terms, approvals }: StoredRequest): Work<PersonsPasskey[]> {
  return (yield* activePasskeys()).filter(
    ({ person, role }) =>
      (role === "administrator" || (role === "approver" && !terms.administratorsOnly)) &&
      (terms.approvers?.includes(person) ?? true) &&
      !approvals.some((approval) => approval.person === person),
  );
}

function* signerOf(request: StoredRequest, credentialId: string): Work<PersonsPasskey> {
  if (request.status !== "pending")
    throw new CallsealError("conflict", `This request is already ${request.status}.`);
  const passkey = (yield* eligiblePasskeys(request)).find(({ id }) => id === credentialId);
  if (passkey) return passkey;
  throw new CallsealError(
    "verification_failed",
    "This passkey is not enrolled here, may not sign this request, or belongs to someone who already has.",
  );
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

  async view(id: string): Promise<RequestView> {
    const request = await this.#find(id);
    const { status, intent, challenge, why, terms, approvals } = request;
    const passkeys = await this.#backing.database.read(eligiblePasskeys(request));
    const signedBy = approvals.map(({ person }) => person);
    return {
      id,
      status,
      intent,
      challenge,
      why,
      terms,
      signedBy,
      credentialIds: passkeys.map((key) => key.id),
    };
  }

  async approve(id: string, assertion: AuthenticationResponseJSON, origin: string): Promise<void> {
    const asked = await this.#find(id);
    const { challenge, intent } = asked;
    const passkey = await this.#backing.database.read(signerOf(asked, assertion.id));
    const approval = { person: passkey.person, origin, assertion };
    if (!(await verifyPasskeyApproval(approval, challenge, passkey))) {
      throw new CallsealError("verification_failed", "The passkey did not sign this request on this page.");
    }
    await this.#backing.journal.commit(function* (log) {
      // Checked again under the write lock: someone else may have answered, or the passkey been removed.
      const request = (yield* requestById(id)) ?? asked;
      yield* signerOf(request, assertion.id);
      const approvals = [...request.approvals, approval];
      const complete = approvals.length >= request.terms.quorum;
      yield* saveApprovals(id, approvals, complete);
      log({ kind: "approved", agent: intent.agent, thread: intent.thread, request: id, challenge, approval });
      if (complete) yield* applyDelegationRequest(id, approvals, log);
    });
  }

  /** Rejects a request, even an approved one, unless its call has been claimed. */
  async reject(id: string, by: string): Promise<void> {
    const { agent, thread } = (await this.#find(id)).intent;
    await this.#backing.journal.commit(function* (log) {
      if (yield* markRejected(id)) log({ kind: "rejected", agent, thread, request: id, by });
    });
  }

  settled(id: string, signal?: AbortSignal): Promise<void> {
    return this.#watcher.settled(id, signal);
  }

  close(): void {
    this.#watcher.close();
  }

  async #find(id: string): Promise<StoredRequest> {
    const request = await this.#backing.database.read(requestById(id));
    if (!request) throw new CallsealError("not_found", "There is no such request.");
    return request;
  }
}
