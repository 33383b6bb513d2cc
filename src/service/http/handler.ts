// The pages and the console, inside the application's own server. Agents' routes are not here: the seal needs none.
import { Hono, type MiddlewareHandler } from "hono";
import { CallsealError } from "../../errors.js";
import type { Core } from "../core.js";
import { consoleRoutes } from "./console/routes.js";
import { memberOf } from "./console/sessions.js";
import { answerErrorsInJson } from "./errors.js";
import { onlyReads } from "./origin.js";
import { pageRoutes } from "./pages.js";
import type { PageSite } from "./site.js";

export type Handler = (request: Request) => Promise<Response>;

const OWN_PATH = /^\/(console(\/(home)?)?)?$|^\/(approve|enroll|assets|api)\/[^/]/;
/** Each checks for itself who answers. */
const CHECKED_ANSWER = /^\/api\/requests\/\w+\/(approve|grant|edit|reject|revoke)$/;

/** Some frameworks strip the prefix that a handler is mounted under, and some do not. */
function pathUnder(base: string, request: Request): string {
  const { pathname } = new URL(request.url);
  const rest = pathname.slice(base.length) || "/";
  return pathname.startsWith(base) && OWN_PATH.test(rest) ? rest : pathname;
}

/** The application's users may see a link, so it only shows its request. A route that is added later is closed too. */
function membersChangeRequests(site: PageSite): MiddlewareHandler {
  return async (context, next) => {
    const isOpen = onlyReads(context) || CHECKED_ANSWER.test(context.req.path);
    if (isOpen || (await site.core.database.read(memberOf(context, site)))) return next();
    throw new CallsealError("unauthorized", "Sign in with your passkey.");
  };
}

export function createHandler(core: Core, url: string): Handler {
  const { origin } = new URL(url);
  const site = { core, url, origin };
  const app = new Hono({ getPath: (request) => pathUnder(url.slice(origin.length), request) });
  app.use("/api/requests/*", membersChangeRequests(site));
  // Next.js redirects a path that ends in a slash, so the console's does not.
  app.route("/", consoleRoutes(site, "/console/home")).route("/", pageRoutes(site));
  answerErrorsInJson(app);
  return async (request) => app.fetch(request);
}
