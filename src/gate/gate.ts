import type { Finding } from "../content/scan/finding.js";
import { CallsealError } from "../errors.js";
import type { MemoryUse } from "../protocol/authority.js";
import { withAuthority } from "../service/in-flight.js";
import { hasPaused } from "./approve/waiting.js";
import type { Meter } from "./budget/meter.js";
import type { Arrival, Checkpoints, Outcome, SealState, ToolCall } from "./call.js";
import { ThreadLock } from "./claim/thread-lock.js";
import {
  findingsInNewText,
  firstUntrustedSource,
  OTHER_SOURCE,
  type Transcript,
  TrustCache,
} from "./decide/origins.js";
import type { CallTaint } from "./decide/taint.js";
import { type Explanation, explain } from "./explain.js";
import { isServedElsewhere, OTHER_LEDGER } from "./identify.js";
import { OBSERVE_WARNING, observing } from "./observe.js";
import { type Attempt, attempt, pipeline } from "./pipeline.js";
import { AuditDraft, refuseUnadmitted, type UsersCall } from "./record/record.js";
import type { Refusal } from "./refusal.js";
import { ReadCache } from "./run/cache.js";
import { Dispatcher } from "./run/dispatch.js";

export interface GateOptions
  extends Pick<SealState, "authority" | "announce" | "askHere" | "vault" | "scanners" | "meter"> {
  observe: boolean;
}

/** One seal's gate: the state that its calls share, and all that a bridge may ask of it. */
export class Gate {
  readonly observes: boolean;
  readonly meter: Meter;
  readonly trust = new TrustCache();
  readonly #state: SealState;
  readonly #attempt: Attempt;

  constructor({ observe, ...options }: GateOptions) {
    this.observes = observe;
    this.meter = options.meter;
    this.#state = {
      ...options,
      trust: this.trust,
      locks: new ThreadLock(),
      cache: new ReadCache(),
      dispatcher: new Dispatcher(),
    };
    this.#attempt = observe ? observing(attempt) : attempt;
    if (observe) process.stderr.write(OBSERVE_WARNING);
  }

  pass(call: ToolCall): Promise<Outcome> {
    return pipeline(this.#arrival(call), this.#attempt);
  }

  explain(call: ToolCall, knowsSchema: boolean): Promise<Explanation> {
    return explain(this.#arrival(call), knowsSchema);
  }

  #arrival(call: ToolCall): Arrival {
    return Object.assign(call, { seal: this.#state, draft: new AuditDraft(call), progress: {} });
  }

  /** Records a call that cannot enter the pipeline, such as one of a tool with no policy. */
  refuse(call: UsersCall, args: unknown, error: unknown): Promise<Refusal> {
    return refuseUnadmitted(this.#state, call, args, error);
  }

  /**
   * Keeps the mark of what a model is about to read, before anything can trim it. A failure here stops nothing:
   * a tool call looks at the same things, and is denied while the store is down.
   */
  async noteRead(thread: string, transcript: Transcript, caller: CallTaint | undefined): Promise<void> {
    const source = caller?.source ?? firstUntrustedSource(this.trust, thread, transcript);
    if (!source) return;
    caller?.carry();
    await this.mark(thread, source, findingsInNewText(transcript, this.#state.scanners)).catch(() => {});
    // A grant may outlast one source. Middleware can show the model a second that no tool call will see.
    const other = firstUntrustedSource(this.trust, thread, transcript, source);
    if (other && (other === source || !this.trust.isMarked(thread, other)))
      await this.mark(thread, OTHER_SOURCE).catch(() => {});
  }

  async mark(thread: string, source: string, findings: Finding[] = []): Promise<void> {
    if (this.trust.isMarked(thread, source) && findings.length === 0) return;
    const mark = { thread, source, cleanTurns: [], findings };
    await withAuthority(this.#state.authority, (authority) => authority.mark(mark));
    this.trust.noteMarked(thread, source);
  }

  /** The model has its turn again, so calls that paused at an earlier checkpoint will never be woken. */
  async noteMovedOn(thread: string, checkpoints: Checkpoints | undefined): Promise<void> {
    const checkpoint = checkpoints?.position;
    if (!checkpoint || !(await hasPaused(checkpoints))) return;
    await withAuthority(this.#state.authority, (authority) =>
      authority.withdraw({ thread, checkpoint, which: "earlier" }),
    );
  }

  /** Whether a request of this seal's still awaits its answer. False if the service cannot say. */
  isPending(id: string): Promise<boolean> {
    return withAuthority(this.#state.authority, (authority) => authority.lookUp({ id })).then(
      ({ status }) => status === "pending",
      () => false,
    );
  }

  /** A thread's budget would start again under another ledger. */
  async requireOwnBudget(checkpoints: Checkpoints | undefined): Promise<void> {
    if (!checkpoints || this.observes) return;
    if (await isServedElsewhere(checkpoints, (await this.#state.authority()).ledgerId))
      throw new CallsealError("conflict", OTHER_LEDGER);
  }

  useMemory(use: MemoryUse): Promise<boolean> {
    return withAuthority(this.#state.authority, (authority) => authority.useMemory(use));
  }

  /** Stops every child, sandbox and container. */
  close(): Promise<void> {
    return this.#state.dispatcher.close();
  }
}
