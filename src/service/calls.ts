// Challenge and verify: the service's half of every signed call.
import { createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import { fromBase64url, sha256, verifyEd25519 } from "#crypto";
import type { CallRecord } from "../audit/events.js";
import type { Log } from "../audit/journal.js";
import { first, type Work } from "../store/sql.js";
import { canonicalJson } from "../verify/canonical.js";
import { challengeOf, type Intent } from "../verify/intent.js";
import { RECEIPT_VERSION, type Receipt, receiptPayload } from "../verify/receipt.js";
import type { Authority, CallName, Denial, Finish, Lease, SignedIntent, Standing } from "./authority.js";
import type { Backing } from "./core.js";
import { callKey, countEffect, findClaim, finishClaim, insertClaim, retakeClaim } from "./ledger.js";
import { afterCharges, saveUsage } from "./limits.js";
import { insertRequest, markUsed, requestForCall } from "./request-rows.js";

export interface Agent {
  id: string;
  publicKey: string;
}

type Input<Method extends "ask" | "verify"> = Parameters<Authority[Method]>[0];
type Reply<Method extends "ask" | "verify"> = Awaited<ReturnType<Authority[Method]>>;

function denial(code: Denial["code"], message: string): Denial {
  return { status: "denied", code, message };
}

export class Calls {
  readonly #backing: Backing;
  readonly #nonceSecret: string;

  constructor(backing: Backing) {
    this.#backing = backing;
    // Ed25519 signatures are deterministic, so every process with the service key derives the same secret.
    this.#nonceSecret = sha256(backing.signer.sign(Buffer.from("callseal.nonce-secret.v1")));
  }

  async challenge(agent: Agent, call: CallName, lifetimeMs: number): Promise<Standing> {
    const { database, journal } = this.#backing;
    // No call goes on while the records of earlier ones cannot be written.
    if (journal.failing) await journal.flush();
    const key = callKey(agent.id, call);
    const expiresAt = new Date(Date.now() + lifetimeMs).toISOString();
    return {
      nonce: this.#nonce(key, expiresAt),
      expiresAt,
      ...(await database.read(standingOf(agent, key))),
    };
  }

  async ask(agent: Agent, input: Input<"ask">): Promise<Reply<"ask">> {
    const { intent, why, inputHash } = input;
    const [key, challenge] = [callKey(agent.id, intent), challengeOf(intent)];
    const id = randomBytes(16).toString("hex");
    return (
      this.#checkSignature(agent, input, key, challenge) ??
      this.#backing.journal.commit(function* (log): Work<Reply<"ask">> {
        if ((yield* findClaim(key)) || (yield* requestForCall(key))) return { status: "raced" };
        // Nobody is asked to sign a call that a limit would refuse anyway.
        const usage = yield* afterCharges(intent, input.charges);
        if ("status" in usage) return usage;
        yield* insertRequest({ id, callKey: key, intent, challenge, inputHash, why, terms: { quorum: 1 } });
        log({ kind: "requested", agent: agent.id, thread: intent.thread, request: id, intent, why });
        return { status: "asked", id };
      })
    );
  }

  async verify(agent: Agent, input: Input<"verify">): Promise<Reply<"verify">> {
    const [key, challenge] = [callKey(agent.id, input.intent), challengeOf(input.intent)];
    return (
      this.#checkSignature(agent, input, key, challenge) ??
      this.#backing.journal.commit((log) => this.#claim(agent, input, key, challenge, log))
    );
  }

  reenter(agent: Agent, call: CallName, attempt: number, lease: Lease): Promise<boolean> {
    return this.#backing.journal.commit(function* (log) {
      const challenge = yield* retakeClaim(callKey(agent.id, call), attempt, lease);
      if (challenge === undefined) return false;
      log({ kind: "reentered", agent: agent.id, thread: call.thread, challenge, attempt: attempt + 1 });
      return true;
    });
  }

  /** With `record`, the two commit together. Without, the caller records the call itself. */
  finish(agent: Agent, finish: Finish, record?: CallRecord): Promise<void> {
    function* change(log: Log): Work {
      yield* finishClaim(agent.id, finish);
      if (record) log({ ...record, kind: "call", agent: agent.id });
    }
    // Losing this to a power cut leaves the outcome unknown, which is safe. So it needs no fsync of its own.
    return this.#backing.journal.commit(change, { durable: false });
  }

  record(agent: Agent, record: CallRecord): void {
    this.#backing.journal.record({ ...record, kind: "call", agent: agent.id });
  }

  /** A nonce names its call and expiry, and a call is claimed once. So none has to be stored to be single-use. */
  #nonce(key: string, expiresAt: string): string {
    return createHmac("sha256", this.#nonceSecret).update(`${key}\n${expiresAt}`).digest("base64url");
  }

  #checkSignature(agent: Agent, signed: SignedIntent, key: string, challenge: string): Denial | undefined {
    const { intent, signature } = signed;
    const [given, issued] = [Buffer.from(intent.nonce), Buffer.from(this.#nonce(key, intent.expiresAt))];
    if (intent.agent !== agent.id || given.length !== issued.length || !timingSafeEqual(given, issued)) {
      return denial("verification_failed", "The service did not issue this challenge for this call.");
    }
    if (!verifyEd25519(agent.publicKey, fromBase64url(challenge), signature)) {
      return denial("verification_failed", "The agent's signature does not verify.");
    }
    return undefined;
  }

  *#claim(
    agent: Agent,
    input: Input<"verify">,
    key: string,
    challenge: string,
    log: Log,
  ): Work<Reply<"verify">> {
    const { intent, lease, answers, inputHash } = input;
    if (yield* findClaim(key)) return { status: "raced" };
    const now = new Date();
    if (hasExpired(intent, now))
      return denial("approval_expired", "The approval expired before it was used.");
    // Once a person has been asked, only their signature on that very intent lets the call run.
    const request = yield* requestForCall(key);
    if (request && (request.status !== "approved" || request.challenge !== challenge))
      return { status: "raced" };
    const usage = yield* afterCharges(intent, input.charges);
    if ("status" in usage) return usage;

    yield* saveUsage(usage);
    if (request) yield* markUsed(request.id);
    const argsHash = sha256(canonicalJson(intent.args));
    const parsed = argsHash === inputHash ? undefined : { inputHash, args: intent.args };
    const signedBy = request ? "passkey" : "agent";
    yield* insertClaim(key, { argsHash, parsed, challenge, answers, signedBy }, lease);
    if (input.sideEffect) yield* countEffect(agent.id);
    const unsigned: Omit<Receipt, "signature"> = {
      version: RECEIPT_VERSION,
      intent,
      challenge,
      agentKey: agent.publicKey,
      agentSignature: input.signature,
      approvals: request?.approvals ?? [],
      verifiedAt: now.toISOString(),
    };
    const receipt = { ...unsigned, signature: this.#backing.signer.sign(receiptPayload(unsigned)) };
    log({ kind: "authorized", agent: agent.id, thread: intent.thread, receipt });
    return { status: "claimed", challenge };
  }
}

function hasExpired(intent: Intent, now: Date): boolean {
  return !(now.getTime() < Date.parse(intent.expiresAt));
}

function* standingOf(agent: Agent, key: string): Work<Omit<Standing, "nonce" | "expiresAt">> {
  // Nearly every call is new, and this one statement is all that it costs.
  const row = yield* first<{ effects: number; known: number }>`select effects,
    (select count(*) from claims where call_key = ${key}) + (select count(*) from requests where call_key = ${key})
    as known from agents where id = ${agent.id}`;
  const effects = row?.effects ?? 0;
  if (row?.known === 0) return { effects };
  return { effects, request: yield* requestForCall(key), claim: yield* findClaim(key) };
}
