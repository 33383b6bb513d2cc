import { type Context, Hono } from "hono";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { CallsealError, type CallsealErrorCode } from "../../errors.js";
import { logFailure } from "../../platform/log.js";
import { errorPage } from "./shell.js";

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

/** A browser that opens an address asks for HTML. A page's script and an agent do not. */
function failure(
  context: Context,
  error: string,
  code: string,
  status: ContentfulStatusCode,
): Response | Promise<Response> {
  const isVisit = context.req.method === "GET" && context.req.header("accept")?.startsWith("text/html");
  return isVisit ? errorPage(context, error, status) : context.json({ error, code }, status);
}

function unavailable(context: Context): Response | Promise<Response> {
  return failure(context, "The service cannot use its store.", "store_unavailable", 503);
}

/** For a store that did not open, so that there are no routes to fail in. */
export async function answerUnavailable(request: Request): Promise<Response> {
  return new Hono().notFound(unavailable).fetch(request);
}

/** A failure is `{ error, code }`, or a page for a person. What is not the caller's fault is told to `report`, not to them. */
export function answerErrorsInJson(
  app: Hono,
  report = (error: Error): void => logFailure("a page failed", error),
): void {
  app.notFound((context) => failure(context, "There is no such page.", "not_found", 404));
  app.onError((error, context) => {
    const status = error instanceof CallsealError && STATUS_OF[error.code];
    if (status) return failure(context, error.message, error.code, status);
    report(error);
    return unavailable(context);
  });
}
