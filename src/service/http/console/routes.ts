import { Hono } from "hono";
import { limitBody, ownPagesOnly } from "../origin.js";
import { pageShell } from "../shell.js";
import type { PageSite } from "../site.js";
import { ACTIVITY_ENDPOINTS } from "./activity-endpoints.js";
import { ADMIN_ENDPOINTS } from "./admin-endpoints.js";
import { INBOX_ENDPOINTS } from "./inbox-endpoints.js";
import { MEMBER_ENDPOINTS } from "./member-endpoints.js";
import { SETUP_ENDPOINTS } from "./setup-endpoints.js";

const MAX_BODY_BYTES = 2 ** 20;
export const CONSOLE_PAGE = "/console/";

export function consoleRoutes(site: PageSite, page = CONSOLE_PAGE): Hono {
  const app = new Hono();
  // With the SameSite cookie, this is the CSRF protection: a POST must name the service's own origin.
  const ownPages = ownPagesOnly(site.origin);
  for (const path of ["/", "/console", "/console/"].filter((path) => path !== page))
    app.get(path, (context) => context.redirect(site.url + page));
  app.get(page, ownPages, (context) => pageShell(context, "console", "Console", "console"));

  app.use("/api/console/*", ownPages, limitBody(MAX_BODY_BYTES));
  for (const { path, body, answer } of [
    ...MEMBER_ENDPOINTS,
    ...INBOX_ENDPOINTS,
    ...ACTIVITY_ENDPOINTS,
    ...ADMIN_ENDPOINTS,
    ...SETUP_ENDPOINTS,
  ]) {
    app.on(body ? "POST" : "GET", `/api/console/${path}`, async (context) =>
      context.json(await answer(context, site)),
    );
  }
  return app;
}
