// The approval and enrolment pages, and the requests that they make.
import type { AuthenticationResponseJSON, RegistrationResponseJSON } from "@simplewebauthn/server";
import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { CallsealError, type CallsealErrorCode } from "../../errors.js";
import type { Core } from "../core.js";
import { asset, pageShell } from "./shell.js";

const MAX_BODY_BYTES = 64 * 1024;

const STATUS_OF: Partial<Record<CallsealErrorCode, 400 | 403 | 404 | 409>> = {
  invalid_request: 400,
  verification_failed: 403,
  not_found: 404,
  conflict: 409,
};

async function jsonBody<Body>(context: Context): Promise<Body> {
  const body: unknown = await context.req.json().catch(() => undefined);
  if (typeof body === "object" && body !== null) return body as Body;
  throw new CallsealError("invalid_request", "The body must be a JSON object.");
}

/** `origin` is where people open the pages. Passkeys are bound to it. */
export function createPages({ requests, people }: Core, origin: string): Hono {
  const app = new Hono();
  const { host } = new URL(origin);

  app.use(async (context, next) => {
    context.header("cache-control", "no-store");
    context.header("x-content-type-options", "nosniff");
    // The Host check stops DNS rebinding, and the Origin check stops other sites' forms and scripts.
    const sender = context.req.header("origin") ?? (context.req.method === "GET" ? origin : undefined);
    if (context.req.header("host") === host && sender === origin) return next();
    throw new CallsealError("verification_failed", `Open this page at ${origin}.`);
  });
  app.use(
    bodyLimit({
      maxSize: MAX_BODY_BYTES,
      onError: (context) =>
        context.json({ error: `The body is over ${MAX_BODY_BYTES} bytes.`, code: "invalid_request" }, 413),
    }),
  );

  app.get("/assets/:name", (context) => asset(context, context.req.param("name")));
  app.get("/approve/:id", (context) => pageShell(context, "approve", "Approve a call"));
  app.get("/enroll/:token", (context) => pageShell(context, "enroll", "Enrol a passkey"));

  app.get("/api/requests/:id", async (context) => context.json(await requests.view(context.req.param("id"))));
  app.post("/api/requests/:id/approve", async (context) => {
    const id = context.req.param("id");
    await requests.approve(id, await jsonBody<AuthenticationResponseJSON>(context), origin);
    return context.json(await requests.view(id));
  });
  app.post("/api/requests/:id/reject", async (context) => {
    const id = context.req.param("id");
    await requests.reject(id, "approval page");
    return context.json(await requests.view(id));
  });

  app.get("/api/invitations/:token", async (context) =>
    context.json(await people.invitation(context.req.param("token"), origin)),
  );
  app.post("/api/invitations/:token", async (context) => {
    const response = await jsonBody<RegistrationResponseJSON>(context);
    return context.json({ name: (await people.enroll(context.req.param("token"), response, origin)).person });
  });

  app.notFound((context) => context.json({ error: "There is no such page.", code: "not_found" }, 404));
  app.onError((error, context) => {
    const code = error instanceof CallsealError ? error.code : "store_unavailable";
    return context.json({ error: error.message, code }, STATUS_OF[code] ?? 503);
  });
  return app;
}
