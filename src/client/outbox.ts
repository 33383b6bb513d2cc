import type { CallRecord } from "../audit/events.js";

const FLUSH_DELAY_MS = 100;
const BATCH_SIZE = 500;
const MAX_UNSENT = 100_000;

/** Records on their way to the shared audit log. */
export class Outbox {
  readonly #send: (records: CallRecord[]) => Promise<unknown>;
  readonly #unsent: CallRecord[] = [];
  #timer: NodeJS.Timeout | undefined;
  #sending: Promise<void> | undefined;
  #failing = false;

  constructor(send: (records: CallRecord[]) => Promise<unknown>) {
    this.#send = send;
  }

  /** True from a failed delivery until the next good one. */
  get failing(): boolean {
    return this.#failing;
  }

  add(record: CallRecord): void {
    // Calls are denied while delivery fails, so only refusals can pile up this far.
    if (this.#unsent.length < MAX_UNSENT) this.#unsent.push(record);
    // The timer holds the process open, so a script that just ends still delivers its records.
    this.#timer ??= setTimeout(() => this.flush().catch(() => {}), FLUSH_DELAY_MS);
  }

  flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#sending ??= this.#sendAll().finally(() => {
      this.#sending = undefined;
    });
    return this.#sending;
  }

  async #sendAll(): Promise<void> {
    try {
      while (this.#unsent.length > 0) {
        const batch = this.#unsent.slice(0, BATCH_SIZE);
        await this.#send(batch);
        this.#unsent.splice(0, batch.length);
      }
      this.#failing = false;
    } catch (error) {
      this.#failing = true;
      throw error;
    }
  }
}
