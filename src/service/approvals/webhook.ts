// Announces requests and decisions, with the headers of the Standard Webhooks specification.
import { createHmac } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { CallsealError, messageOf } from "../../errors.js";
import type { Backing } from "../core.js";
import { decisionOf, summaryOf } from "./decision.js";
import { dueMessages, lease, type Message, remove, retryAt, trim } from "./outbox.js";
import { requestById } from "./request-rows.js";

const TIMEOUT_MS = 10_000;
const RETRY_DELAYS_MS = [250, 2000, 10_000, 60_000, 600_000, 3_600_000, 21_600_000, 57_600_000];
const LEASE_MS = 3 * TIMEOUT_MS;
/** Requests only add messages, so senders need wait for nobody but one another. */
const OUTBOX_WRITE = { keys: ["webhook messages"] };
const POLL_MS = 250;
const MIN_SECRET_BYTES = 24;

export interface WebhookOptions {
  url: string;
  /** `whsec_` and then at least 24 random bytes as base64. */
  secret: string;
}

const idOf = ({ request, type }: Message): string =>
  type === "approval.decided" ? `msg_${request}_decided` : `msg_${request}`;

function keyOf(secret: string): Buffer {
  const key = Buffer.from(/^whsec_([A-Za-z\d+/]+={0,2})$/.exec(String(secret).trim())?.[1] ?? "", "base64");
  if (key.length >= MIN_SECRET_BYTES) return key;
  throw new CallsealError(
    "invalid_option",
    `The webhook's secret is "whsec_" and then at least ${MIN_SECRET_BYTES} bytes as base64. ` +
      'Make one with: echo "whsec_$(openssl rand -base64 32)"',
  );
}

/** A link lets its holder read and reject the request, so it crosses no network in the clear. */
function checkedUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const isLocal = url?.protocol === "http:" && ["localhost", "127.0.0.1", "[::1]"].includes(url.hostname);
  if (url && (isLocal || url.protocol === "https:") && !url.username && !url.password) return url;
  throw new CallsealError(
    "invalid_option",
    "The webhook's url is https://, or http:// on localhost, with no user name or password.",
  );
}

/** Throws on a bad option. */
export function checkWebhook({ url, secret }: WebhookOptions): void {
  checkedUrl(url);
  keyOf(secret);
}

export interface Sender {
  outbox: string;
  linkTo(id: string): string | Promise<string>;
  /** Hears of messages that were given up, and of a store that fails. */
  report(problem: string): void;
}

/** Posts an outbox's messages to one URL, in the background, until it is closed. A failure never reaches a call. */
export class Webhooks {
  readonly #backing: Backing;
  readonly #sender: Sender;
  readonly #url: URL;
  readonly #key: Buffer;
  readonly #closed = new AbortController();
  readonly #running: Promise<void>;

  constructor(backing: Backing, { url, secret }: WebhookOptions, sender: Sender) {
    this.#backing = backing;
    this.#sender = sender;
    this.#url = checkedUrl(url);
    this.#key = keyOf(secret);
    this.#running = this.#run();
  }

  /** What has not been delivered stays in the store, for another replica or the next start. */
  close(): Promise<void> {
    this.#closed.abort();
    return this.#running;
  }

  async #run(): Promise<void> {
    const { signal } = this.#closed;
    for (let isFailing = false; !signal.aborted; ) {
      let sent = 0;
      try {
        sent = await this.#sendDue();
        isFailing = false;
      } catch (error) {
        if (!isFailing) this.#sender.report(`The webhook's outbox failed: ${messageOf(error)}`);
        isFailing = true;
      }
      if (sent === 0) await sleep(POLL_MS, undefined, { signal, ref: false }).catch(() => {});
    }
  }

  async #sendDue(): Promise<number> {
    const { database, journal } = this.#backing;
    const { outbox, report } = this.#sender;
    const bodies = new Map<string, string | undefined>();
    for (const message of await database.read(dueMessages(outbox)))
      bodies.set(idOf(message), message.body ?? (await this.#bodyOf(message)));
    if (bodies.size === 0) return 0;
    const { taken, dropped } = await journal.commit(function* () {
      const [dropped, taken] = [yield* trim(outbox), [] as (Message & { body: string })[]];
      // Read again under the write lock, which is what gives each message to one replica.
      for (const message of yield* dueMessages(outbox)) {
        const body = message.body ?? bodies.get(idOf(message));
        if (body === undefined) continue;
        yield* lease({ ...message, body }, Date.now() + LEASE_MS);
        taken.push({ ...message, body });
      }
      return { taken, dropped };
    }, OUTBOX_WRITE);
    if (dropped > 0) report(`The webhook's outbox is full, so its ${dropped} oldest messages were dropped.`);
    const results = await Promise.allSettled(taken.map((message) => this.#deliver(message)));
    for (const result of results) if (result.status === "rejected") throw result.reason;
    return taken.length;
  }

  async #bodyOf({ request: id, type }: Message): Promise<string | undefined> {
    const request = await this.#backing.database.read(requestById(id));
    if (!request) return undefined;
    const { tool, agent, thread, user, expiresAt } = request.intent;
    const data =
      type === "approval.decided"
        ? decisionOf(request)
        : {
            id,
            tool,
            thread,
            user,
            needs: request.needs,
            summary: summaryOf(request),
            url: await this.#sender.linkTo(id),
            expiresAt,
          };
    return data && JSON.stringify({ type, timestamp: new Date().toISOString(), data: { ...data, agent } });
  }

  async #deliver(message: Message & { body: string }): Promise<void> {
    const { journal } = this.#backing;
    const { signal } = this.#closed;
    try {
      await this.#post(idOf(message), message.body, signal);
    } catch (error) {
      const delayMs = signal.aborted ? 0 : RETRY_DELAYS_MS[message.attempts];
      if (delayMs !== undefined)
        return journal.commit(() => retryAt(message, Date.now() + delayMs), OUTBOX_WRITE);
      this.#sender.report(`The webhook was not delivered: ${messageOf(error)}.`);
    }
    await journal.commit(() => remove(message), OUTBOX_WRITE);
  }

  async #post(id: string, body: string, signal: AbortSignal): Promise<void> {
    const timestamp = String(Math.floor(Date.now() / 1000));
    const signature = createHmac("sha256", this.#key).update(`${id}.${timestamp}.${body}`).digest("base64");
    // AbortSignal.any holds its sources weakly, so a bare AbortSignal.timeout could be collected unfired.
    const patience = new AbortController();
    const timer = setTimeout(() => patience.abort(new Error("it did not answer in time")), TIMEOUT_MS);
    const response = await fetch(this.#url, {
      method: "POST",
      headers: {
        "content-type": "application/json",
        "webhook-id": id,
        "webhook-timestamp": timestamp,
        "webhook-signature": `v1,${signature}`,
      },
      body,
      redirect: "manual",
      signal: AbortSignal.any([signal, patience.signal]),
    }).finally(() => clearTimeout(timer));
    await response.body?.cancel();
    if (!response.ok) throw new Error(`it answered ${response.status}`);
  }
}
