import { setTimeout as sleep } from "node:timers/promises";
import type { Dispatcher } from "undici";
import type { z } from "zod";
import { CallsealError, messageOf, serviceStatusOf } from "../../errors.js";
import { printable } from "../../visible.js";
import { roundTrip } from "./round-trip.js";
import { Route } from "./route.js";
import type { ResolvedService } from "./settings.js";

const RETRYABLE = new Set([429, 500, 502, 503, 504]);

export interface Exchange {
  path: string;
  /** Makes it a POST. */
  body?: object;
  headers?: Record<string, string>;
  /** Time that the service may take on purpose, on top of the deadline. */
  patienceMs?: number;
  /** The `performance.now()` from which the deadline counts, if some of it is already spent. */
  startedAt?: number;
  signal?: AbortSignal;
  /** It is sent again only after a 429: arriving spends it, or its sender has another way to try. */
  once?: boolean;
}

export interface Answer {
  status: number;
  json: unknown;
}

export function badReply(problem: string): CallsealError {
  return new CallsealError(
    "service_unavailable",
    `The approval service's reply cannot be trusted: ${problem}.`,
  );
}

function answered(status: number, why: string): CallsealError {
  const message = `The approval service answered ${status}: ${why}`;
  return new CallsealError("service_unavailable", message, { cause: { status } });
}

/** Whether the service, or a proxy before it, refused a body for its size or content. */
export function bodyWasRefused(error: unknown): boolean {
  return [400, 413].includes(serviceStatusOf(error));
}

/** Whether the service turned a request down, so that trying again would not help. */
export function wasRefused(error: unknown): boolean {
  const status = serviceStatusOf(error);
  return status >= 400 && status < 500 && !RETRYABLE.has(status);
}

/** JSON over HTTP to the approval service, tried again until a deadline. It follows no redirect. */
export class ServiceHttp {
  readonly #settings: ResolvedService;
  readonly #route: Route;
  /** Stops each request that is out. The dispatcher may be the application's, which must stay open. */
  readonly #out = new Set<() => void>();
  readonly #origin: string;
  readonly #base: string;
  #isDown = false;
  #closed = false;

  constructor(settings: ResolvedService) {
    const { origin } = new URL(settings.url);
    this.#settings = settings;
    this.#route = new Route(new URL(origin), settings.proxy);
    this.#origin = origin;
    this.#base = settings.url.slice(origin.length);
  }

  /** Whether the last exchange ended with no answer, or with one that says to try later. */
  get isDown(): boolean {
    return this.#isDown;
  }

  /** The body of a 200 reply, in the shape of `schema`. Anything else throws. */
  async expect<Reply>(schema: z.ZodType<Reply>, exchange: Exchange): Promise<Reply> {
    const { status, json } = await this.send(exchange);
    if (status !== 200) {
      const why = printable(String(Object(json).error ?? "no reason given"), 300);
      throw answered(status, why);
    }
    const parsed = schema.safeParse(json);
    if (!parsed.success)
      throw badReply(`"${parsed.error.issues[0]?.path.join(".")}" is missing or malformed`);
    return parsed.data;
  }

  async send(exchange: Exchange): Promise<Answer> {
    const { startedAt = performance.now(), patienceMs = 0 } = exchange;
    const deadline = startedAt + this.#settings.deadlineMs + patienceMs;
    const request = this.#requestFor(exchange);
    for (let attempt = 0; ; attempt++) {
      const backOffMs = Math.min(1000, 25 * 2 ** attempt) * (0.5 + Math.random());
      this.#throwIfClosed();
      const dispatcher = await this.#route.dispatcher();
      this.#throwIfClosed();
      exchange.signal?.throwIfAborted();
      const leftMs = Math.max(1, deadline - performance.now());
      const outcome = await roundTrip(dispatcher, { ...request }, leftMs, this.#out, exchange.signal).catch(
        (error: unknown) => ({ error }),
      );
      exchange.signal?.throwIfAborted();
      this.#throwIfClosed();
      const failed = "error" in outcome;
      const waitMs = (!failed && outcome.retryAfterMs) || backOffMs;
      const retryable = exchange.once
        ? !failed && outcome.status === 429
        : failed || RETRYABLE.has(outcome.status);
      if (retryable && performance.now() + waitMs < deadline) {
        await sleep(waitMs, undefined, { signal: exchange.signal });
        continue;
      }
      this.#isDown = retryable || (failed && performance.now() >= deadline);
      if (failed) {
        const message = `The approval service cannot be reached: ${messageOf(outcome.error) || Object(outcome.error).code}`;
        throw new CallsealError("service_unavailable", message, { cause: outcome.error });
      }
      return { status: outcome.status, json: parseReply(outcome.status, outcome.text) };
    }
  }

  close(): Promise<void> {
    this.#closed = true;
    for (const stop of this.#out) stop();
    return this.#route.close();
  }

  #throwIfClosed(): void {
    if (this.#closed) throw new CallsealError("closed", "The seal is closed.");
  }

  #requestFor({ path, body, headers }: Exchange): Dispatcher.DispatchOptions {
    return {
      method: body ? "POST" : "GET",
      origin: this.#origin,
      path: this.#base + path,
      headers: {
        authorization: `Bearer ${this.#settings.apiKey}`,
        "content-type": "application/json",
        ...headers,
      },
      body: body && JSON.stringify(body),
      // The deadline is the only time limit. undici's own would end a longer one at five minutes.
      headersTimeout: 0,
      bodyTimeout: 0,
    };
  }
}

function parseReply(status: number, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw status === 200
      ? badReply("its 200 answer is not JSON")
      : answered(status, "its answer is not JSON.");
  }
}
