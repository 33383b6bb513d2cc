import { CallsealError, messageOf } from "../../errors.js";
import { outsideRun } from "../../lazy.js";
import type { Hosts } from "../../policy/index.js";
import { checkedUrl } from "../checks.js";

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
  resolve?: (hostname: string) => Promise<readonly string[]>;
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
const LIMITS = { timeoutMs: 30_000, maxBytes: 10_000_000, maxRedirects: 10 };
const OPTIONS = [
  ...["allowedDomains", "privateHosts", "method", "headers", "body", "signal", "resolve"],
  ...Object.keys(LIMITS),
];

function limitOf(options: GuardedFetchOptions, name: keyof typeof LIMITS): number {
  const value = options[name] ?? LIMITS[name];
  if (Number.isSafeInteger(value) && value >= 0) return value;
  throw new CallsealError("invalid_option", `The option "${name}" must be a whole number, 0 or more.`);
}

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
  const unknown = Object.keys(options).find((name) => !OPTIONS.includes(name));
  if (unknown) throw new CallsealError("invalid_option", `guardedFetch has no option "${unknown}".`);
  const maxBytes = limitOf(options, "maxBytes");
  const maxRedirects = limitOf(options, "maxRedirects");
  const { given, mayBePrivate } = checkedUrl(url, options);
  const { fetch, poolFor } = await outsideRun(() => import("./connections.js"));
  const signal = deadline(limitOf(options, "timeoutMs"), options.signal);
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
    const response = await fetch(at, { method, headers, body, signal, dispatcher, redirect: "manual" }).catch(
      (error: Error) => {
        if (signal.aborted || !error.cause) throw error;
        if (error.cause instanceof CallsealError) throw error.cause;
        throw new TypeError(`Could not fetch from ${at.host}: ${messageOf(error.cause)}`, {
          cause: error.cause,
        });
      },
    );
    const { status } = response;
    const location = response.headers.get("location");
    if (location === null || !REDIRECTS.includes(status)) {
      const content = response.body && bounded(response.body as ReadableStream<Uint8Array>, maxBytes);
      return Object.defineProperties(new Response(content, { status, headers: [...response.headers] }), {
        url: { value: at.href },
        redirected: { value: redirects > 0 },
        statusText: { value: response.statusText },
      });
    }
    await response.body?.cancel();
    hop = redirected(hop, status, location, options);
  }
  throw new CallsealError("url_refused", `The URL redirects more than ${maxRedirects} times.`);
}
