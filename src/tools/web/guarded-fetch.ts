import type { Response as Fetched } from "undici";
import { z } from "zod";
import { callback, checkOptions, wholeNumber } from "../../check-options.js";
import { CallsealError, messageOf } from "../../errors.js";
import { outsideRun } from "../../lazy.js";
import type { Hosts } from "../../policy/index.js";
import { MAX_TIMEOUT_MS } from "../../runners/capture.js";
import type { Resolver } from "../../runners/network/addresses.js";
import { checkedUrl, HOST_OPTIONS } from "../checks.js";

export interface GuardedFetchOptions extends Hosts {
  method?: string;
  headers?: ConstructorParameters<typeof Headers>[0];
  body?: string | Uint8Array | URLSearchParams;
  signal?: AbortSignal | undefined;
  /** For everything, from the first lookup to the body's last byte. Default 30,000. */
  timeoutMs?: number;
  /** The largest body, after decompression. Default 10,000,000. */
  maxBytes?: number;
  /** Default 10. */
  maxRedirects?: number;
  /** Gives a host name's addresses, in place of the system's resolver. They are checked all the same. */
  resolve?: Resolver;
}

interface Hop {
  url: URL;
  mayBePrivate: boolean;
  method: string;
  headers: [string, string][];
  body: GuardedFetchOptions["body"];
}

const REDIRECTS = [301, 302, 303, 307, 308];
// Any other header may hold a credential.
const CROSSES_ORIGINS = ["accept", "accept-language", "user-agent"];
const MAX_STATUS = 599;
const OPTIONS = HOST_OPTIONS.extend({
  method: z.string().optional(),
  headers: z.unknown().optional(),
  body: z.unknown().optional(),
  signal: z.unknown().optional(),
  timeoutMs: wholeNumber(0, MAX_TIMEOUT_MS).default(30_000),
  maxBytes: wholeNumber(0).default(10_000_000),
  maxRedirects: wholeNumber(0).default(10),
  resolve: callback().optional(),
});

function redirected(from: Hop, status: number, location: string, hosts: Hosts): Hop {
  // Headers arrive as Latin-1, but servers write this one in UTF-8.
  const written = Buffer.from(location, "latin1").toString();
  const target = URL.canParse(written, from.url.href) ? new URL(written, from.url) : "";
  const { given, mayBePrivate } = checkedUrl(target, hosts, "The URL redirects, and its target");
  const hop = { ...from, url: new URL(given), mayBePrivate };
  if (status === 303 ? from.method !== "HEAD" : status < 303 && from.method === "POST") {
    hop.method = "GET";
    hop.body = undefined;
    hop.headers = hop.headers.filter(([name]) => !name.startsWith("content-"));
  }
  if (hop.url.origin === from.url.origin) return hop;
  if (hop.body !== undefined) {
    throw new CallsealError("url_refused", `The redirect would send the body on to ${hop.url.origin}.`);
  }
  return { ...hop, headers: hop.headers.filter(([name]) => CROSSES_ORIGINS.includes(name)) };
}

function bounded(body: ReadableStream<Uint8Array>, maxBytes: number): ReadableStream<Uint8Array> {
  const reader = body.getReader();
  let left = maxBytes;
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await reader.read();
      if (done) return controller.close();
      left -= value.length;
      if (left >= 0) return controller.enqueue(value);
      await reader.cancel();
      throw new CallsealError("too_large", `The response is larger than ${maxBytes} bytes.`);
    },
    cancel: (reason) => reader.cancel(reason),
  });
}

function finalResponse(response: Fetched, maxBytes: number, redirected: boolean): Response {
  const { body, status, statusText, headers, url } = response;
  const content = body && bounded(body as ReadableStream<Uint8Array>, maxBytes);
  // Servers send statuses such as 999, which the constructor refuses.
  const made = new Response(content, { status: Math.min(status, MAX_STATUS), headers: [...headers] });
  for (const [name, value] of Object.entries({ status, statusText, url, redirected })) {
    Object.defineProperty(made, name, { value });
  }
  return made;
}

/** undici says only "fetch failed", and keeps the reason in `cause`. For a 407 it gives none. */
function explained(error: Error, { host }: URL): unknown {
  const { cause } = error;
  if (!cause || cause instanceof CallsealError) return cause ?? error;
  // When each of a host's addresses fails, the error that holds them all has no message.
  const reasons = cause instanceof AggregateError ? cause.errors : [cause];
  const reason = reasons.map(messageOf).join("; ") || "its answer cannot be used";
  return new TypeError(`Could not fetch from ${host}: ${reason}`, { cause });
}

/** One signal for the caller's abort and the time limit. Its timer never keeps the process alive. */
function deadline(timeoutMs: number, signal: AbortSignal | undefined): AbortSignal {
  const timeout = AbortSignal.timeout(timeoutMs);
  // Node may collect a timeout signal that only AbortSignal.any refers to. A listener keeps it.
  timeout.addEventListener("abort", () => {});
  return signal ? AbortSignal.any([signal, timeout]) : timeout;
}

/**
 * A `fetch` that reaches only listed hosts at public addresses, at every redirect.
 *
 * ```ts
 * const response = await guardedFetch(url, { allowedDomains: ["*.example.com"] });
 * ```
 */
export async function guardedFetch(url: string | URL, options: GuardedFetchOptions = {}): Promise<Response> {
  const { timeoutMs, maxBytes, maxRedirects } = checkOptions("guardedFetch", OPTIONS, options);
  const { given, mayBePrivate } = checkedUrl(url, options);
  const { fetch, poolFor } = await outsideRun(() => import("./connections.js"));
  const signal = deadline(timeoutMs, options.signal);
  let hop: Hop = {
    url: new URL(given),
    mayBePrivate,
    method: options.method?.toUpperCase() ?? "GET",
    headers: [...new Headers(options.headers)],
    body: options.body ?? undefined,
  };
  for (let redirects = 0; redirects <= maxRedirects; redirects++) {
    const { url: at, method, headers, body = null } = hop;
    const dispatcher = poolFor(hop.mayBePrivate, options.resolve);
    const request = { method, headers, body, signal, dispatcher, redirect: "manual" } as const;
    const response = await fetch(at, request).catch((error: Error) => {
      throw signal.aborted ? error : explained(error, at);
    });
    const { status } = response;
    const location = response.headers.get("location");
    if (location === null || !REDIRECTS.includes(status))
      return finalResponse(response, maxBytes, redirects > 0);
    await response.body?.cancel();
    hop = redirected(hop, status, location, options);
  }
  throw new CallsealError("url_refused", `The URL redirects more than ${maxRedirects} times.`);
}
