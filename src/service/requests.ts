// A person's half of a passkey approval.
import type { AuthenticationResponseJSON } from "@simplewebauthn/server";
import { CallsealError } from "../errors.js";
import { verifyPasskeyApproval } from "../verify/passkey.js";
import type { Backing } from "./core.js";
import { allPasskeys } from "./people.js";
import {
  markApproved,
  markRejected,
  pendingRequests,
  requestById,
  requestStatus,
  type StoredRequest,
} from "./request-rows.js";
import type { RequestView } from "./views.js";

/** Another process may settle a request, and the database is the only thing shared with it. */
const POLL_MS = 50;

export class Requests {
  readonly #backing: Backing;
  #closed = false;

  constructor(backing: Backing) {
    this.#backing = backing;
  }

  pending(): Promise<StoredRequest[]> {
    return this.#backing.database.read(pendingRequests());
  }

  async view(id: string): Promise<RequestView> {
    const { status, intent, challenge, why } = await this.#find(id);
    const passkeys = await this.#backing.database.read(allPasskeys());
    return { id, status, intent, challenge, why, credentialIds: passkeys.map((passkey) => passkey.id) };
  }

  async approve(id: string, assertion: AuthenticationResponseJSON, origin: string): Promise<void> {
    const { challenge, intent } = await this.#find(id);
    const passkeys = await this.#backing.database.read(allPasskeys());
    const passkey = passkeys.find((candidate) => candidate.id === assertion.id);
    if (!passkey) throw new CallsealError("verification_failed", "This passkey is not enrolled here.");
    const approval = { person: passkey.person, origin, assertion };
    if (!(await verifyPasskeyApproval(approval, challenge, passkey))) {
      throw new CallsealError("verification_failed", "The passkey did not sign this request on this page.");
    }
    await this.#backing.journal.commit(function* (log) {
      const status = yield* requestStatus(id);
      if (status !== "pending") throw new CallsealError("conflict", `This request is already ${status}.`);
      yield* markApproved(id, [approval]);
      log({ kind: "approved", agent: intent.agent, thread: intent.thread, request: id, challenge, approval });
    });
  }

  /** Rejects a request, even an approved one, unless its call has been claimed. */
  async reject(id: string, by: string): Promise<void> {
    const { agent, thread } = (await this.#find(id)).intent;
    await this.#backing.journal.commit(function* (log) {
      if (yield* markRejected(id)) log({ kind: "rejected", agent, thread, request: id, by });
    });
  }

  async settled(id: string, signal?: AbortSignal): Promise<void> {
    for (;;) {
      signal?.throwIfAborted();
      if (this.#closed)
        throw new CallsealError("closed", "The seal was closed while a call awaited approval.");
      if ((await this.#backing.database.read(requestStatus(id))) !== "pending") return;
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
  }

  close(): void {
    this.#closed = true;
  }

  async #find(id: string): Promise<StoredRequest> {
    const request = await this.#backing.database.read(requestById(id));
    if (!request) throw new CallsealError("not_found", "There is no such request.");
    return request;
  }
}
