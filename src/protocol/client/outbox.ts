import type { CallRecord } from "../../audit/events.js";
import { MAX_NAME_LENGTHS } from "../../service/agent-api/name-lengths.js";
import { bodyWasRefused } from "./http.js";

const FLUSH_DELAY_MS = 100;
const BATCH_SIZE = 500;
/** Below the limit that common proxies set. */
const BATCH_BYTES = 512 * 1024;
const MAX_UNSENT = 100_000;

/** A refused call can have any name, even one that the service would not take. */
function withFittedNames(record: CallRecord): CallRecord {
  const fitted = (name: keyof typeof MAX_NAME_LENGTHS): string =>
    record[name].slice(0, MAX_NAME_LENGTHS[name]).toWellFormed();
  return { ...record, thread: fitted("thread"), task: fitted("task"), tool: fitted("tool") };
}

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
    if (this.#unsent.length < MAX_UNSENT) this.#unsent.push(withFittedNames(record));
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
        this.#unsent.splice(0, await this.#deliver(this.#nextBatch()));
      }
      this.#failing = false;
    } catch (error) {
      this.#failing = true;
      throw error;
    }
  }

  #nextBatch(): CallRecord[] {
    const batch: CallRecord[] = [];
    let bytes = 0;
    for (const record of this.#unsent) {
      bytes += Buffer.byteLength(JSON.stringify(record));
      if (batch.length === BATCH_SIZE || (bytes > BATCH_BYTES && batch.length > 0)) break;
      batch.push(record);
    }
    return batch;
  }

  /** Sends as much of the batch's start as the service takes, and counts it. */
  async #deliver(batch: CallRecord[]): Promise<number> {
    try {
      await this.#send(batch);
      return batch.length;
    } catch (error) {
      if (!bodyWasRefused(error)) throw error;
      if (batch.length > 1) return this.#deliver(batch.slice(0, batch.length >> 1));
      // The arguments' hash still goes. Holding the record back would deny every later call.
      if (batch[0]?.kept) return this.#deliver([{ ...batch[0], kept: undefined }]);
      throw error;
    }
  }
}
