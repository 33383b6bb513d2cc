// The approval and enrolment pages, and the requests that they make.
import { type Context, Hono } from "hono";
import { z } from "zod";
import { args, text } from "../../audit/shapes.js";
import { LINK_HOLDER } from "../team/names.js";
import { answererOf, viewerOf } from "./console/answerer.js";
import { jsonBody } from "./json-body.js";
import { limitBody, ownPagesOnly } from "./origin.js";
import { asset, pageShell } from "./shell.js";
import type { PageSite } from "./site.js";
import { assertionBody, registrationBody } from "./webauthn-bodies.js";

const MAX_ANSWER_BYTES = 64 * 1024;

const grantBody = z.object({
  bounds: z.object({ calls: z.int().min(1), expiresAt: z.iso.datetime(), folder: z.string().optional() }),
  assertion: assertionBody,
});

export const editBody = z.object({ set: args, assertion: assertionBody });
export const revokeBody = z.object({ assertion: assertionBody.optional() });
export const rejectBody = revokeBody.extend({ reason: text(2000).optional() });

export function pageRoutes(site: PageSite): Hono {
  const { origin } = site;
  const { database, requests, people } = site.core;
  const app = new Hono();
  for (const path of ["/assets/*", "/approve/*", "/enroll/*", "/api/*"]) {
    app.use(path, ownPagesOnly(origin), limitBody(MAX_ANSWER_BYTES));
  }

  app.get("/assets/:name", (context) => asset(context, context.req.param("name")));
  app.get("/approve/:id", (context) => pageShell(context, "approve", "Approve a call"));
  app.get("/enroll/:token", (context) => pageShell(context, "enroll", "Enrol a passkey"));

  async function viewFor(context: Context, id: string): Promise<object> {
    const viewer = await database.read(viewerOf(context, site, id));
    return { ...(await requests.view(id, viewer.member?.name)), viewer };
  }

  /** Each answer replies with the request as it then stands, and with whether the answer counted. */
  function onAnswer(name: string, answer: (id: string, context: Context) => Promise<unknown>): void {
    app.post(`/api/requests/:id{\\w+}/${name}`, async (context) => {
      const id = context.req.param("id");
      const counted = (await answer(id, context)) !== false;
      return context.json({ ...(await viewFor(context, id)), counted });
    });
  }
  app.get("/api/requests/:id{\\w+}", async (context) =>
    context.json(await viewFor(context, context.req.param("id"))),
  );
  app.get("/api/requests/:id{\\w+}/turn", async (context) =>
    context.json(await requests.turn(context.req.param("id"))),
  );
  onAnswer("approve", async (id, context) =>
    requests.approve(id, await jsonBody(context, assertionBody), origin),
  );
  onAnswer("grant", async (id, context) => {
    const { assertion, bounds } = await jsonBody(context, grantBody);
    await requests.approve(id, assertion, origin, bounds);
  });
  onAnswer("edit", async (id, context) => {
    const { set, assertion } = await jsonBody(context, editBody);
    await requests.approveEdited(id, set, assertion, origin);
  });
  onAnswer("revoke", async (id, context) => {
    const { assertion } = await jsonBody(context, revokeBody);
    const { name, checkRight } = await answererOf(context, site, { action: "revoke", id }, assertion);
    await requests.revokeGrant(id, name, checkRight);
  });
  onAnswer("reject", async (id, context) => {
    const { assertion, reason } = await jsonBody(context, rejectBody);
    const { name, checkRight } = await answererOf(context, site, { action: "reject", id, reason }, assertion);
    const given = reason?.trim() || undefined;
    if (await requests.reject(id, name, given, checkRight)) return true;
    // A browser sends a request again by itself when its connection breaks.
    const { state, life, reason: kept } = await requests.view(id);
    return name !== LINK_HOLDER && state === "rejected" && life?.decidedBy === name && kept === given;
  });

  app.get("/api/invitations/:token", async (context) =>
    context.json(await people.invitation(context.req.param("token"), origin)),
  );
  app.post("/api/invitations/:token", async (context) => {
    const response = await jsonBody(context, registrationBody);
    return context.json({ name: (await people.enroll(context.req.param("token"), response, origin)).person });
  });
  return app;
}
