import { LRUCache } from "lru-cache";
import type { Scanner } from "../content/scan/index.js";
import { messageOf } from "../errors.js";
import type { LoggedCall } from "../policy/logged-call.js";
import type { Authority, CallName, MemoryUse } from "../service/authority.js";
import { withAuthority } from "../service/in-flight.js";
import { type AwaitPerson, approve } from "./approve/approval.js";
import { awaitPerson, spendWakeUps } from "./approve/waiting.js";
import type { Meter } from "./budget/meter.js";
import { describeShortfall } from "./budget/report.js";
import type { ApprovalRequest, Call, Outcome } from "./call.js";
import { type Permit, revisit } from "./claim/ledger.js";
import { Patience } from "./claim/retry-budget.js";
import { Turns } from "./claim/thread-lock.js";
import { escalate } from "./decide/escalate.js";
import { type Judged, judge, preferRecorded } from "./decide/judge.js";
import { Exposure } from "./decide/taint.js";
import { OBSERVE_WARNING, observed, waivesLimit } from "./observe.js";
import { Trail } from "./record/audit-draft.js";
import { keptCall } from "./record/logged-args.js";
import { Refusal } from "./refusal.js";
import { ReadCache } from "./run/cache.js";
import { runAsCaller } from "./run/caller.js";
import { Dispatcher } from "./run/dispatch.js";
import { type Ending, execute, hasSideEffect, replay } from "./run/execute.js";

const AGENT_CHALLENGE_MS = 60_000;
const MAX_KEPT_RESULT_CHARACTERS = 4_000_000;

export interface GateOptions {
  authority(): Promise<Authority>;
  announce(request: ApprovalRequest): Promise<void>;
  scanners: readonly Scanner[];
  meter: Meter;
  observe: boolean;
}

type Step = Ending | AwaitPerson | "again" | "busy";

export class Gate {
  readonly #options: GateOptions;
  readonly #turns = new Turns();
  /** Saves asking about a thread at each of its model calls. No decision rests on it. */
  readonly #knownMarked = new LRUCache<string, true>({ max: 10_000 });
  readonly #cache = new ReadCache();
  readonly #dispatcher = new Dispatcher();

  constructor(options: GateOptions) {
    this.#options = options;
    if (options.observe) process.stderr.write(OBSERVE_WARNING);
  }

  get observes(): boolean {
    return this.#options.observe;
  }

  get meter(): Meter {
    return this.#options.meter;
  }

  /** Takes a call through the pipeline. It throws only to pause or abort the graph; any other failure denies. */
  async pass(call: Call): Promise<Outcome> {
    const trail = new Trail(call);
    const patience = new Patience();
    let reply: Ending["reply"] | undefined;
    try {
      // After every wait the call starts over, so it is judged on how things stand when it runs.
      while (!reply) {
        const authority = await this.#options.authority();
        const attempt = (): Promise<Step> => authority.whileOpen(() => this.#attempt(authority, call, trail));
        const step = await (call.rule.parallelSafe
          ? attempt()
          : this.#turns.take(call.thread, call.scope, attempt));
        if (step === "again") patience.raced();
        else if (step === "busy") await patience.busy(call);
        else if ("reply" in step) reply = step.reply;
        else await awaitPerson(authority, call, step, trail, this.#options.announce);
      }
    } catch (error) {
      if (call.isPause(error)) throw error;
      if (call.signal?.aborted) {
        await this.#refuse(trail, new Refusal("aborted", "The run was aborted before this call began."));
        throw error;
      }
      const { request } = trail;
      if (request)
        await withAuthority(this.#options.authority, (authority) =>
          spendWakeUps(authority, call, request),
        ).catch(() => {});
      return { refusal: await this.#refuse(trail, error) };
    }
    if ("rethrow" in reply) throw reply.rethrow;
    return reply;
  }

  /** Records a call that was stopped before it reached the pipeline. */
  refuse(call: CallName, error: unknown, argsHash: string | undefined, kept?: LoggedCall): Promise<Refusal> {
    const trail = new Trail(call);
    trail.note({ argsHash, kept });
    return this.#refuse(trail, error);
  }

  /** Keeps the mark of a history that the gate may never have seen, before anything can trim it. */
  async markHistory(thread: string, source: string): Promise<void> {
    if (this.#knownMarked.get(thread)) return;
    await withAuthority(this.#options.authority, (authority) =>
      authority.mark({ thread, source, cleanTurns: [], findings: [] }),
    );
    this.#knownMarked.set(thread, true);
  }

  useMemory(use: MemoryUse): Promise<boolean> {
    return withAuthority(this.#options.authority, (authority) => authority.useMemory(use));
  }

  /** Stops every child, sandbox and container. */
  close(): Promise<void> {
    return this.#dispatcher.close();
  }

  /** The pipeline: decide, approve, claim, cache or run, bound, mark, record. */
  async #attempt(authority: Authority, call: Call, trail: Trail): Promise<Step> {
    const { rule } = call;
    const asGiven = judge(call, call.args);
    const lifetimeMs = asGiven.decision.verdict === "passkey" ? rule.approvalTimeoutMs : AGENT_CHALLENGE_MS;
    let standing = await authority.challenge(call, lifetimeMs);
    trail.request = standing.claim ? undefined : standing.request;
    const exposure = new Exposure(authority, call, standing.mark);
    if (!standing.denial) await exposure.assess();
    const byPolicy = preferRecorded(call, asGiven, standing);
    // A claimed call was authorized on what its model had seen then.
    const enforced = standing.claim ? byPolicy : escalate(exposure, byPolicy);
    const judged = this.#options.observe ? observed(call, enforced, trail) : enforced;
    trail.note({ kept: keptCall(call, asGiven, judged.decision.paths) });
    if (judged.decision.verdict === "passkey" && asGiven.decision.verdict !== "passkey") {
      const { nonce, expiresAt } = await authority.challenge(call, rule.approvalTimeoutMs);
      standing = { ...standing, nonce, expiresAt };
    }
    const { verdict, reason } = judged.decision;
    trail.note({ argsHash: judged.signed.hash, policy: rule.hash, verdict, reason });
    trail.note({ challenge: standing.claim?.challenge });

    if (!standing.claim && !standing.denial && verdict !== "deny") {
      await this.#refuseIfUnable(call, judged).catch(async (error: unknown) => {
        // The call ends here, so nobody should be asked to sign it any more.
        if (standing.request) await authority.reject(standing.request.id, "policy");
        throw error;
      });
    }
    const permit = standing.claim
      ? await revisit(authority, call, judged, standing.claim)
      : await approve(authority, call, judged, standing).catch((error: unknown) => {
          if (this.#options.observe && waivesLimit(judged, error, trail)) return "again" as const;
          throw error;
        });
    if (typeof permit === "string" || (permit && "request" in permit)) return permit;
    if (permit && "result" in permit) {
      const replayed = await this.#admit(exposure, await replay(call, permit, "replayed"));
      return this.#record(authority, call, trail, replayed);
    }

    trail.note({ challenge: permit?.challenge, runner: rule.runner });
    const cached = this.#cache.lookUp(call, judged, standing.effects);
    const ending = await execute(
      call,
      () =>
        this.meter.timeCall(call, (spending) =>
          runAsCaller({ exposure, spending }, () => this.#dispatcher.run(call, judged)),
        ),
      cached,
    );
    return this.#record(authority, call, trail, await this.#admit(exposure, ending), permit);
  }

  async #refuseIfUnable(call: Call, judged: Judged): Promise<void> {
    await this.#dispatcher.refuseIfUnable(call, judged);
    const shortfall = await this.meter.countCall(call);
    if (shortfall)
      throw new Refusal("budget_exceeded", `${describeShortfall(shortfall)} This call did not run.`);
  }

  async #admit(exposure: Exposure, ending: Ending): Promise<Ending> {
    if ("rethrow" in ending.reply) return ending;
    try {
      await exposure.admit(ending.reply, this.#options.scanners);
      if (!exposure.outputIsTrusted) this.#knownMarked.set(exposure.call.thread, true);
      return ending;
    } catch (error) {
      const message = `This call ran, so do not repeat it. Its result is withheld because the gate failed. ${messageOf(error)}`;
      return { ...ending, reply: { refusal: new Refusal("result_withheld", message) } };
    }
  }

  async #record(
    authority: Authority,
    call: Call,
    trail: Trail,
    ending: Ending,
    permit?: Permit,
  ): Promise<Ending> {
    const record = trail.ended(ending);
    if (permit) {
      const { thread, task, tool } = call;
      const result = (ending.result?.length ?? 0) > MAX_KEPT_RESULT_CHARACTERS ? null : ending.result;
      const finish = { thread, task, tool, attempt: permit.attempt, state: ending.state, result };
      // The effect has happened, so the model is told of it even if the ledger cannot be.
      await authority.finish({ ...finish, sideEffect: hasSideEffect(call) }, record).catch(() => {
        this.#cache.clear();
        authority.record(record);
      });
    } else {
      authority.record(record);
    }
    return ending;
  }

  async #refuse(trail: Trail, error: unknown): Promise<Refusal> {
    const refusal =
      error instanceof Refusal
        ? error
        : new Refusal("gate_unavailable", `The call was denied because the gate failed. ${messageOf(error)}`);
    // With no store there is nowhere to record this, and the refusal stands all the same.
    const authority = await this.#options.authority().catch(() => undefined);
    authority?.record(trail.refused(refusal));
    return refusal;
  }
}
