import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { CircuitBreakerPolicy } from "cockatiel";
import { z } from "zod";
import { checkOptions, wholeNumber } from "../check-options.js";
import { CallsealError, type CallsealErrorCode, messageOf } from "../errors.js";
import { usageDespite, withUsage } from "../gate/budget/failures.js";
import { NO_USAGE } from "../gate/budget/prices.js";
import { Lazy, outsideRun } from "../lazy.js";
import { printable } from "../visible.js";
import { type Answer, ClosedInQueue, fetchUnlessStalled } from "./stall.js";

export interface TransportOptions {
  /** Attempts after the first. Default 4. */
  maxRetries?: number;
  /** The first wait when there is no `Retry-After`. It doubles each time. Default 500. */
  retryDelayMs?: number;
  /** No retry starts later than this after the first attempt, not counting time in DeepSeek's queue. Default 60,000. */
  deadlineMs?: number;
  /** The longest silence, before or within a reply. Default 120,000. */
  stallMs?: number;
  /** After this many failed requests in a row, others fail at once. Default 5. */
  breakAfter?: number;
  /** How long they do so. Default 30,000. */
  breakMs?: number;
}

/** `onLost` is told of each attempt that may have been billed, before it is repeated. */
export type DeepseekFetch = (url: string | URL, init: RequestInit, onLost?: () => void) => Promise<Answer>;

const countFrom = (least: number) => wholeNumber(least, 2 ** 31 - 1);

export const TRANSPORT_OPTIONS = z.object({
  maxRetries: countFrom(0).default(4),
  retryDelayMs: countFrom(1).default(500),
  deadlineMs: countFrom(1).default(60_000),
  stallMs: countFrom(1).default(120_000),
  breakAfter: countFrom(1).default(5),
  breakMs: countFrom(1).default(30_000),
});

const STATUSES: Record<number, [CallsealErrorCode, string]> = {
  401: ["unauthorized", ' Check DEEPSEEK_API_KEY or "apiKey".'],
  402: ["forbidden", " Top up the account's balance."],
  429: ["rate_limited", ""],
};

export const mayPass = (error: unknown): boolean =>
  error instanceof CallsealError && (error.code === "rate_limited" || error.code === "service_unavailable");

const askedWaits = new WeakMap<object, number>();

/** The milliseconds that the response behind `error` asked to wait. */
export const retryAfterOf = (error: unknown): number => askedWaits.get(Object(error)) ?? 0;

export const backoffMs = (firstMs: number, attempt: number): number =>
  firstMs * 2 ** attempt * (0.75 + Math.random() / 2);

async function errorOf({ head, body: parts }: Answer, init: RequestInit): Promise<CallsealError> {
  const { status } = head;
  const key = new Headers(init.headers).get("authorization")?.replace("Bearer ", "");
  const body = (await json(parts).catch(() => undefined)) as { error?: { message?: unknown } } | undefined;
  const said = String(body?.error?.message ?? head.statusText);
  const [code, advice] = STATUSES[status] ?? [
    status >= 500 ? "service_unavailable" : "invalid_request",
    status < 400 ? " Redirects are not followed." : "",
  ];
  const shown = printable((key ? said.replaceAll(key, "<key>") : said).slice(0, 500));
  const error = new CallsealError(code, `DeepSeek answered ${status} (${shown}).${advice}`);
  askedWaits.set(error, retryAfterMs(head.headers));
  return error;
}

/** `Retry-After` is a number of seconds or a date. */
function retryAfterMs(headers: Headers): number {
  const value = headers.get("retry-after") ?? "";
  return (/^[\d.]+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now()) || 0;
}

async function withRetries(
  url: string | URL,
  init: RequestInit,
  settings: Required<TransportOptions>,
  onLost: (() => void) | undefined,
): Promise<Answer> {
  let deadline = Date.now() + settings.deadlineMs;
  let mayBeBilled = false;
  for (let attempt = 0; ; attempt++) {
    const start = Date.now();
    let failure: unknown;
    let isLost = false;
    try {
      const answer = await fetchUnlessStalled(url, { ...init, redirect: "manual" }, settings.stallMs);
      if (answer.head.ok) return answer;
      failure = await errorOf(answer, init);
    } catch (error) {
      init.signal?.throwIfAborted();
      if (error instanceof ClosedInQueue) deadline += Date.now() - start;
      isLost = !usageDespite(error);
      mayBeBilled ||= isLost;
      const reason = messageOf((error as Error).cause ?? error);
      failure =
        error instanceof CallsealError
          ? error
          : new CallsealError("service_unavailable", `DeepSeek could not be reached: ${reason}`, {
              cause: error,
            });
    }
    const wait = Math.max(retryAfterOf(failure), backoffMs(settings.retryDelayMs, attempt));
    if (!mayPass(failure) || attempt >= settings.maxRetries || Date.now() + wait > deadline)
      throw withUsage(failure, mayBeBilled ? undefined : NO_USAGE);
    if (isLost) onLost?.();
    await sleep(wait, undefined, { signal: init.signal ?? undefined });
  }
}

/**
 * A `fetch` for DeepSeek's API, with a circuit breaker of its own. The caller sets the `authorization` header.
 * It resolves only to a successful response, and throws a `CallsealError` for any other.
 */
export function deepseekFetch(options: TransportOptions = {}): DeepseekFetch {
  const settings = checkOptions("deepseekFetch", TRANSPORT_OPTIONS, options);
  const breaker = new Lazy(async (): Promise<CircuitBreakerPolicy> => {
    const { circuitBreaker, ConsecutiveBreaker, handleWhen } = await outsideRun(() => import("cockatiel"));
    return circuitBreaker(handleWhen(mayPass), {
      halfOpenAfter: settings.breakMs,
      breaker: new ConsecutiveBreaker(settings.breakAfter),
    });
  });
  return async (url, init, onLost) => {
    try {
      return await (await breaker.get()).execute(() => withRetries(url, init, settings, onLost));
    } catch (error) {
      if (!Object(error).isBrokenCircuitError) throw error;
      const message = `DeepSeek keeps failing, so requests are paused for up to ${settings.breakMs} ms.`;
      throw withUsage(new CallsealError("service_unavailable", message), NO_USAGE);
    }
  };
}
