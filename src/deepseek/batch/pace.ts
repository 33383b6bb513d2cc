import { CallsealError } from "../../errors.js";
import { backoffMs, retryAfterOf } from "../transport.js";

/** The pause stops doubling here, so that a batch soon notices when DeepSeek recovers. */
const MAX_DOUBLINGS = 4;
/** An account that is only busy is worth a longer wait than an API that is down. */
const PATIENCE_MS = { busy: 600_000, down: 60_000 };

export const isRateLimit = (error: unknown): boolean =>
  error instanceof CallsealError && error.code === "rate_limited";

interface PaceOptions {
  concurrency: number;
  retryDelayMs: number;
  deadlineMs?: number;
}

/** How fast a batch sends. A refusal halves the requests at once and pauses them all, and answers raise them again. */
export class Pace {
  /** Counts the slowdowns. Requests that started in one round slow the batch only once. */
  round = 0;
  readonly #options: PaceOptions;
  #limit: number;
  /** Up to here the limit rises quickly. */
  #safeLimit = 0;
  #strikes = 0;
  #resumeAt = 0;
  #failingSince: number | undefined;

  constructor(options: PaceOptions) {
    this.#options = options;
    this.#limit = options.concurrency;
  }

  get limit(): number {
    return Math.floor(this.#limit);
  }

  get pauseMs(): number {
    return this.#resumeAt - performance.now();
  }

  answered(): void {
    this.#strikes = 0;
    this.#failingSince = undefined;
    const step = this.#limit < this.#safeLimit ? 1 : 1 / this.#limit;
    this.#limit = Math.min(this.#options.concurrency, this.#limit + step);
  }

  /** `round` is the one in which the request started, and `running` counts it too. */
  refused(error: unknown, round: number, running: number): void {
    const now = performance.now();
    this.#failingSince ??= now;
    this.#resumeAt = Math.max(this.#resumeAt, now + retryAfterOf(error));
    if (round !== this.round) return;
    this.round++;
    this.#limit = Math.max(1, Math.min(this.#limit, running) / 2);
    if (this.#strikes === 0) this.#safeLimit = isRateLimit(error) ? this.#limit : this.#options.concurrency;
    const pause = backoffMs(this.#options.retryDelayMs, Math.min(this.#strikes++, MAX_DOUBLINGS));
    this.#resumeAt = Math.max(this.#resumeAt, now + pause);
  }

  /** Whether the wait is too long. While `others` are under way, it may be they that fill the account. */
  isHopeless(error: unknown, others: number): boolean {
    const patience = this.#options.deadlineMs ?? PATIENCE_MS[isRateLimit(error) ? "busy" : "down"];
    const since = others > 0 ? undefined : this.#failingSince;
    return this.#resumeAt - (since ?? performance.now()) > patience;
  }
}
