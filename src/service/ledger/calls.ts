// Challenge and verify: the service's half of every signed call.
import { createHmac, timingSafeEqual } from "node:crypto";
import { fromBase64url, sha256, verifyEd25519 } from "#crypto";
import type { CallRecord } from "../../audit/events.js";
import type { Log } from "../../audit/journal.js";
import { CallsealError } from "../../errors.js";
import { secretOf } from "../../store/key-file.js";
import { type SqlTask, together } from "../../store/sql.js";
import { challengeOf } from "../../verify/intent.js";
import { refuseDestructive } from "../approvals/consent.js";
import { carryAnswer, hashOfEdit } from "../approvals/edits.js";
import { grantScope } from "../approvals/grants.js";
import { enqueue } from "../approvals/outbox.js";
import {
  describeAsked,
  insertRequest,
  markReplaced,
  requestForCall,
  requestStatus,
} from "../approvals/request-rows.js";
import { shareArgs } from "../approvals/shared-args.js";
import type { Backing } from "../core.js";
import type {
  Asking,
  CallName,
  CallStatus,
  Claimed,
  Claiming,
  Denial,
  Finish,
  Lease,
  Raced,
  SeenClaim,
  SignedIntent,
} from "../shapes.js";
import { findAgent } from "../team/agents.js";
import { type Recorded, statusesOf, type Wanted } from "./call-status.js";
import { claimCalls, expectedCharges, keysOfClaim, RACED } from "./claim.js";
import { type Agent, admitCall, denial } from "./delegated.js";
import { inGroups } from "./groups.js";
import { callKey, countEffect, findClaim, finishClaim, retakeClaim } from "./ledger.js";
import { threadKey } from "./marks.js";
import { seenScope } from "./seen.js";

export class Calls {
  readonly #backing: Backing;
  readonly #nonceSecret: string;
  #outbox: string | undefined;
  readonly #statusOf: (call: Wanted) => Promise<Recorded>;

  constructor(backing: Backing) {
    this.#statusOf = inGroups((calls) => backing.database.read(statusesOf(calls)));
    this.#backing = backing;
    this.#nonceSecret = sha256(secretOf(backing.signer, "nonces"));
  }

  async challenge(agent: Agent, call: CallName & { user?: string }, lifetimeMs: number): Promise<CallStatus> {
    const { journal } = this.#backing;
    // No call goes on while the records of earlier ones cannot be written.
    if (journal.failing) await journal.flush();
    const key = callKey(agent.id, call);
    const expiresAt = new Date(Date.now() + lifetimeMs).toISOString();
    const makeNonce = (): string => this.#nonce(key, expiresAt);
    return {
      // Most calls are reads, which never ask for it.
      get nonce(): string {
        return makeNonce();
      },
      expiresAt,
      ...(await this.#statusOf({
        agent: agent.id,
        key,
        scope: grantScope(agent.id, call),
        thread: threadKey(agent.id, call.thread),
        seen: seenScope(agent.id, call),
      })),
    };
  }

  /** From now on, every agent's requests go to this webhook. */
  announceTo(outbox: string): void {
    this.#outbox = outbox;
  }

  async ask(agent: Agent, asking: Asking): Promise<{ status: "asked"; answered?: boolean } | Denial | Raced> {
    const [key, challenge] = [callKey(agent.id, asking.intent), challengeOf(asking.intent)];
    const reply =
      this.#check(agent, asking, key, challenge) ??
      (await this.#backing.journal.commit(
        (log) => recordRequest({ outbox: this.#outbox, ...agent }, asking, { callKey: key, challenge }, log),
        { keys: [threadKey(agent.id, asking.intent.thread), asking.id] },
      ));
    if (typeof reply !== "string") return reply;
    return reply === "answered" ? { status: "asked", answered: true } : { status: "asked" };
  }

  async verify(agent: Agent, claiming: Claiming): Promise<Claimed | Denial | Raced> {
    const [key, challenge] = [callKey(agent.id, claiming.intent), challengeOf(claiming.intent)];
    const refused = this.#check(agent, claiming, key, challenge);
    if (refused) return refused;
    const { journal, signer } = this.#backing;
    const call = { agent, claiming, key, challenge, signer, expected: expectedCharges(agent, claiming) };
    return journal.commitInGroup(claimCalls, call, { keys: keysOfClaim(call) });
  }

  reenter(agent: Agent, call: CallName, seen: SeenClaim, { holder, ms }: Lease): Promise<boolean> {
    // The winner asks again when the reply was lost, and wins again only on the same terms.
    const lease = { holder: `${holder} ${seen.state} ${seen.signedBy} ${seen.argsHash}`, ms };
    const key = callKey(agent.id, call);
    return this.#backing.journal.commit(
      function* (log) {
        // Read first, so that the new lease starts after any wait for the lock.
        const claim = yield* findClaim(key);
        if (agent.delegated) {
          const issuedAt = (yield* findAgent(agent.id))?.delegation?.issuedAt ?? Number.POSITIVE_INFINITY;
          if (issuedAt > (claim?.claimedAt ?? 0)) {
            throw new CallsealError(
              "forbidden",
              "The delegation that this call began under has ended. Make the call anew.",
            );
          }
        }
        const challenge = yield* retakeClaim(key, seen, lease);
        if (challenge === undefined) return claim?.holder === lease.holder;
        log({
          kind: "reentered",
          agent: agent.id,
          thread: call.thread,
          challenge,
          attempt: seen.attempt + 1,
          deadline: Date.now() + ms,
        });
        return true;
      },
      { keys: [key] },
    );
  }

  finish(agent: Agent, finish: Finish, record: CallRecord): Promise<void> {
    const key = callKey(agent.id, finish);
    function* change(log: Log): SqlTask {
      // A repeated finish is not logged twice. An attempt that was taken over still ended, so it is logged.
      const isNew =
        (yield* finishClaim(key, finish)) || ((yield* findClaim(key))?.attempt ?? 0) > finish.attempt;
      if (finish.sideEffect) yield* countEffect(agent.id);
      if (isNew) log({ ...record, kind: "call", agent: agent.id });
    }
    // Losing this to a power cut leaves the outcome unknown, which is safe. So it needs no fsync of its own.
    return this.#backing.journal.commit(change, { durable: false, keys: [key] });
  }

  /** A nonce names its call and expiry, and a call is claimed once. So none has to be stored to be single-use. */
  #nonce(key: string, expiresAt: string): string {
    return createHmac("sha256", this.#nonceSecret).update(`${key}\n${expiresAt}`).digest("base64url");
  }

  #check(agent: Agent, signed: SignedIntent, key: string, challenge: string): Denial | undefined {
    const { intent, signature } = signed;
    const [given, issued] = [Buffer.from(intent.nonce), Buffer.from(this.#nonce(key, intent.expiresAt))];
    if (intent.agent !== agent.id || given.length !== issued.length || !timingSafeEqual(given, issued)) {
      return denial("verification_failed", "The service did not issue this challenge for this call.");
    }
    const bytes = fromBase64url(challenge);
    const isSigned = agent.signer
      ? agent.signer.sign(bytes) === signature
      : verifyEd25519(agent.publicKey, bytes, signature);
    if (!isSigned) return denial("verification_failed", "The agent's signature does not verify.");
    return refuseDestructive(signed.grant);
  }
}

function* recordRequest(
  agent: Agent,
  asking: Asking,
  names: { callKey: string; challenge: string },
  log: Log,
): SqlTask<"new" | "answered" | "repeated" | Denial | Raced> {
  const { id, intent, why, origins, inputHash, quorum, approvers, also, grant, needs, editable, replaces } =
    asking;
  const [earlier, claim, current, idsStatus] = yield* together([
    requestForCall(names.callKey),
    findClaim(names.callKey),
    findAgent(agent.id),
    requestStatus(id),
  ]);
  if (earlier?.id === id) return replaces && earlier.status !== "pending" ? "answered" : "repeated";
  const isNext = replaces
    ? earlier?.id === replaces.id && earlier.status === "edited" && hashOfEdit(earlier.edit) === replaces.edit
    : !earlier;
  if (!isNext || claim) return RACED;
  // Nobody is asked to sign a call that the delegation or a limit would refuse anyway.
  const usage = yield* admitCall(agent, current, asking, !grant && (needs ?? "passkey") === "passkey");
  if ("status" in usage) return usage;
  if (idsStatus) throw new CallsealError("conflict", "Another request has this id.");
  if (earlier) yield* markReplaced(earlier);
  const terms = { quorum, approvers, also, grant, needs, editable };
  const shared = yield* shareArgs(names.challenge, intent.args);
  yield* insertRequest(
    {
      id,
      ...names,
      intent,
      inputHash,
      why,
      origins,
      terms,
      changes: replaces?.changes,
    },
    shared,
  );
  yield* describeAsked(asking);
  log({
    kind: "requested",
    agent: agent.id,
    thread: intent.thread,
    request: id,
    intent,
    why,
    needs,
    summary: asking.summary,
    shared,
  });
  const request = { id, challenge: names.challenge, intent, terms, agentKey: agent.publicKey };
  if (yield* carryAnswer(earlier?.editorsAnswer, request, log)) return "answered";
  if (agent.outbox) yield* enqueue(agent.outbox, id);
  return "new";
}
