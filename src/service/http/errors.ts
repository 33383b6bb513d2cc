import type { Hono } from "hono";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { CallsealError, type CallsealErrorCode } from "../../errors.js";
import { logFailure } from "../../platform/log.js";

const STATUS_OF: Partial<Record<CallsealErrorCode, ContentfulStatusCode>> = {
  invalid_option: 400,
  invalid_request: 400,
  unauthorized: 401,
  forbidden: 403,
  verification_failed: 403,
  not_found: 404,
  conflict: 409,
  too_large: 413,
  rate_limited: 429,
};

/** Every failure is JSON: `{ error, code }`. What is not the caller's fault is told to `report`, not to them. */
export function answerErrorsInJson(
  app: Hono,
  report = (error: Error): void => logFailure("a page failed", error),
): void {
  app.notFound((context) => context.json({ error: "There is no such page.", code: "not_found" }, 404));
  app.onError((error, context) => {
    const status = error instanceof CallsealError && STATUS_OF[error.code];
    if (status) return context.json({ error: error.message, code: error.code }, status);
    report(error);
    return context.json({ error: "The service cannot use its store.", code: "store_unavailable" }, 503);
  });
}
