import { Hono } from "hono";
import { messageOf } from "../errors.js";
import { wireRoutes } from "../fortsignal/server/routes.js";
import { agentRoutes } from "../protocol/server/routes.js";
import type { Core } from "../service/core.js";
import { CONSOLE_PAGE, consoleRoutes } from "../service/http/console/routes.js";
import { answerErrorsInJson } from "../service/http/errors.js";
import { pageRoutes } from "../service/http/pages.js";
import type { Site } from "../service/http/site.js";
import { first } from "../store/sql.js";
import type { Logger } from "./log.js";
import type { Metrics } from "./metrics.js";
import { limitRate } from "./rate-limit.js";

export interface Mount {
  /** The path that the service is under. */
  base: string;
  metrics: Metrics;
  log: Logger;
}

/** What an orchestrator and a monitor ask for. `core` throws while the store cannot be opened. */
function probeRoutes({ registry }: Metrics, core: () => Core): Hono {
  return new Hono()
    .get("/healthz", (context) => context.json({ status: "ok" }))
    .get("/readyz", async (context) => {
      const { database, journal } = core();
      await database.read(first`select max(version) from migrations`);
      if (journal.failing) await journal.flush();
      return context.json({ status: "ready" });
    })
    .get("/metrics", async (context) =>
      context.body(await registry.metrics(), 200, { "content-type": registry.contentType }),
    );
}

function observedApp({ base, metrics, log }: Mount, core: () => Core): Hono {
  const app = new Hono().use(metrics.observe).route(base, probeRoutes(metrics, core));
  answerErrorsInJson(app, (error) => {
    // Long polls end this way at every shutdown.
    if (Object(error).code !== "closed") log({ level: "error", event: "failed", error: messageOf(error) });
  });
  return app;
}

export function serviceApp(mount: Mount, site: Site, requestsPerSecond: number): Hono {
  const app = observedApp(mount, () => site.core).use(limitRate(requestsPerSecond));
  let document: object | undefined;
  const described = new Hono().get("/openapi.json", async (context) => {
    document ??= (await import("./openapi.js")).openApiDocument(site.url);
    return context.json(document);
  });
  const pages = pageRoutes(site);
  for (const routes of [agentRoutes(site), wireRoutes(site), consoleRoutes(site), pages, described]) {
    app.route(mount.base, routes);
  }
  // Hono mounts "/" at the base with no slash, and a proxy may add one.
  if (mount.base !== "/") app.get(`${mount.base}/`, (context) => context.redirect(site.url + CONSOLE_PAGE));
  return app;
}

/** Stands in while there is no store: it is alive, not ready, and refuses the rest. */
export function unavailableApp(mount: Mount, reason: unknown): Hono {
  const fail = (): never => {
    throw reason;
  };
  return observedApp(mount, fail).use(fail);
}
