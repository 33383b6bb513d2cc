import type { CallRecord } from "../../audit/events.js";
import { MAX_NAME_LENGTHS } from "../../audit/shapes.js";
import { messageOf } from "../../errors.js";
import type { BodyOf } from "../operations.js";
import { bodyWasRefused } from "./http.js";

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
  readonly #send: (body: BodyOf<"record">) => Promise<unknown>;
  readonly #unsent: CallRecord[] = [];
  /** Tells the call that waits for a record that it was delivered, or could not be. */
  readonly #waiting = new Map<CallRecord, () => void>();
  #lost = 0;
  #sending: Promise<void> | undefined;
  #failing = false;

  constructor(send: (body: BodyOf<"record">) => Promise<unknown>) {
    this.#send = send;
  }

  /** True from a failed delivery until the next good one. */
  get failing(): boolean {
    return this.#failing;
  }

  /** Resolves once the log has the record, or a delivery has failed. The record is kept until one succeeds. */
  async add(given: CallRecord): Promise<void> {
    const record = withFittedNames(given);
    // Calls are denied while delivery fails, so only refusals can pile up this far.
    if (this.#unsent.length >= MAX_UNSENT) return void this.#lost++;
    this.#unsent.push(record);
    await new Promise<void>((resolve) => {
      this.#waiting.set(record, resolve);
      this.flush().catch(() => {});
    });
  }

  async flush(): Promise<void> {
    if (this.#unsent.length > 0) this.#sending ??= this.#sendAll();
    await this.#sending;
  }

  /** Never rejects, since the caller could do nothing about it. */
  async close(): Promise<void> {
    await this.flush().catch((error: unknown) => {
      const count = this.#unsent.splice(0).length + this.#lost;
      const records = count === 1 ? "1 audit record" : `${count} audit records`;
      if (count > 0)
        process.stderr.write(`callseal: ${records} could not be delivered. ${messageOf(error)}\n`);
      this.#lost = 0;
    });
  }

  async #sendAll(): Promise<void> {
    try {
      while (this.#unsent.length > 0) {
        // Parallel calls join the batch before it is made.
        const count = await Promise.resolve().then(() => this.#deliver(this.#nextBatch()));
        this.#release(this.#unsent.splice(0, count));
      }
      this.#failing = false;
    } catch (error) {
      this.#failing = true;
      this.#release([...this.#waiting.keys()]);
      throw error;
    } finally {
      this.#sending = undefined;
    }
  }

  #release(records: readonly CallRecord[]): void {
    for (const record of records) {
      this.#waiting.get(record)?.();
      this.#waiting.delete(record);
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
      const lost = this.#lost;
      await this.#send({ records: batch, lost: lost || undefined });
      this.#lost -= lost;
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
