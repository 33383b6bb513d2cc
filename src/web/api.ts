/** The `Date` header is whole seconds old by the time it is read, so a small difference means nothing. */
const CLOCK_TOLERANCE_MS = 5000;
let clockOffsetMs = 0;
/** Names this tab, so that a script that ends can wait until it has seen the outcome. */
const PAGE = { "x-callseal-page": Math.random().toString(36).slice(2) };

export class ApiError extends Error {
  /** The HTTP status, or 0 when the service did not answer. */
  readonly status: number;

  constructor(message: string, status: number) {
    super(message);
    this.status = status;
  }
}

/** GETs from the service, or POSTs when there is a body. Relative, as the service may be mounted under a prefix. */
export async function api<Reply>(path: string, body?: object, timeoutMs?: number): Promise<Reply> {
  const post = body && {
    method: "POST",
    headers: { ...PAGE, "content-type": "application/json" },
    body: JSON.stringify(body),
  };
  const signal = timeoutMs ? AbortSignal.timeout(timeoutMs) : undefined;
  const response = await fetch(`../api/${path}`, { cache: "no-store", headers: PAGE, signal, ...post }).catch(
    () => {
      throw new ApiError("The callseal service did not answer. It may have stopped.", 0);
    },
  );
  const offset = Date.parse(response.headers.get("date") ?? "") - Date.now();
  clockOffsetMs = Math.abs(offset) > CLOCK_TOLERANCE_MS ? offset : 0;

  const reply = await response.json().catch(() => undefined);
  if (response.ok && reply) return reply;
  throw new ApiError(
    reply?.error ?? `The service's reply was unreadable (HTTP ${response.status}).`,
    response.status,
  );
}

export function isNotFound(error: unknown): boolean {
  return error instanceof ApiError && error.status === 404;
}

/** The time by the service's clock, which decides expiry even when this device's is wrong. */
export function serviceTime(): number {
  return Date.now() + clockOffsetMs;
}
