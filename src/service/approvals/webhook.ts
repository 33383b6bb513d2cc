// Announces requests with the headers of the Standard Webhooks specification.
import { createHmac } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { CallsealError, messageOf } from "../../errors.js";
import type { Core } from "../core.js";
import type { RecordedRequest } from "../shapes.js";

const TIMEOUT_MS = 10_000;
const RETRY_DELAYS_MS = [250, 2000, 10_000, 60_000];
const MAX_UNDELIVERED = 1000;
const MIN_SECRET_BYTES = 24;

export interface WebhookOptions {
  url: string;
  /** `whsec_` and then at least 24 random bytes as base64. */
  secret: string;
}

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

/** Posts each new request to one URL, in the background. A failure never reaches the call. */
export class Webhooks {
  readonly #url: URL;
  readonly #key: Buffer;
  readonly #report: (problem: string) => void;
  readonly #deliveries = new Set<AbortController>();

  /** `report` hears of each announcement that was given up. */
  constructor({ url, secret }: WebhookOptions, report: (problem: string) => void) {
    this.#url = checkedUrl(url);
    this.#key = keyOf(secret);
    this.#report = report;
  }

  /** `siteUrl` is where people open the service's pages. */
  watch({ calls }: Pick<Core, "calls">, siteUrl: string): void {
    calls.onAsked((request) => void this.#announce(request, siteUrl));
  }

  /** Drops what has not been delivered. The requests themselves stay in the store. */
  close(): void {
    for (const delivery of this.#deliveries) delivery.abort();
  }

  async #announce({ id, intent }: Pick<RecordedRequest, "id" | "intent">, siteUrl: string): Promise<void> {
    const { tool, agent, user, expiresAt } = intent;
    const data = { id, tool, agent, user, url: `${siteUrl}/approve/${id}`, expiresAt };
    const body = JSON.stringify({ type: "approval.requested", timestamp: new Date().toISOString(), data });
    const delivery = new AbortController();
    try {
      if (this.#deliveries.size >= MAX_UNDELIVERED) throw new Error(`${MAX_UNDELIVERED} others are waiting`);
      this.#deliveries.add(delivery);
      await this.#deliver(`msg_${id}`, body, delivery.signal);
    } catch (error) {
      if (!delivery.signal.aborted) this.#report(`The webhook was not delivered: ${messageOf(error)}.`);
    } finally {
      this.#deliveries.delete(delivery);
    }
  }

  async #deliver(id: string, body: string, signal: AbortSignal): Promise<void> {
    for (const delayMs of RETRY_DELAYS_MS) {
      try {
        return await this.#post(id, body, signal);
      } catch {
        await sleep(delayMs, undefined, { signal, ref: false });
      }
    }
    return this.#post(id, body, signal);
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
