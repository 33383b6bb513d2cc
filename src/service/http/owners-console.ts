// The console for whoever opened the store. Its address is the secret: a cookie would go to every port of localhost.
import { randomBytes } from "node:crypto";
import { Hono } from "hono";
import { sha256 } from "#crypto";
import { CallsealError } from "../../errors.js";
import type { Core } from "../core.js";
import { consoleRoutes } from "./console/routes.js";
import { type Listener, serveOnLoopback } from "./listener.js";
import { pageRoutes } from "./pages.js";

/** `url` is where the application serves the pages, if it does. Invitations lead there, and never hold the secret. */
export async function serveOwnersConsole(core: Core, url?: string): Promise<Listener & { link: string }> {
  const secret = randomBytes(24).toString("base64url");
  // Not the home's own port, which its scripts' links need.
  const listener = await serveOnLoopback(0, (origin) => {
    const site = { core, origin, url: url ?? origin };
    const owners = { ...site, isOwners: true };
    const guarded = new Hono().use((context, next) => {
      if (sha256(context.req.param("secret") ?? "") === sha256(secret)) return next();
      throw new CallsealError(
        "forbidden",
        "Open the link that callseal console printed. Each run has its own.",
      );
    });
    guarded.route("/", consoleRoutes(owners, "/console/home")).route("/", pageRoutes(owners));
    return new Hono().route("/owner/:secret", guarded).route("/", pageRoutes(site));
  });
  return { ...listener, link: `${listener.origin}/owner/${secret}/console/home` };
}
