import { Hono } from "hono";
import { Lazy } from "../lazy.js";
import { agentRoutes } from "./agent-api/routes.js";
import { consoleRoutes } from "./console/routes.js";
import type { Core } from "./core.js";
import { answerErrorsInJson } from "./http/errors.js";
import { pageRoutes } from "./http/pages.js";
import { openCore, type StoreOptions } from "./open.js";
import { wireRoutes } from "./wire/routes.js";

export interface ServiceOptions extends StoreOptions {
  /** Where people and agents reach the service. Passkeys are bound to its host name. */
  url: string;
  appOrigins?: readonly string[];
}

export interface Service {
  fetch(request: Request): Promise<Response>;
  close(): Promise<void>;
}

export function createService(options: ServiceOptions): Service {
  const { origin, pathname } = new URL(options.url);
  const base = pathname.replace(/\/$/, "");
  const opened = new Lazy(async (): Promise<{ core: Core; app: Hono }> => {
    const core = await openCore(options);
    const site = {
      core,
      origin,
      url: origin + base,
      maxBodyBytes: 16 * 2 ** 20,
      appOrigins: options.appOrigins ?? [],
    };
    const app = new Hono();
    for (const routes of [
      agentRoutes(site),
      wireRoutes(site),
      consoleRoutes(site),
      pageRoutes(core, origin),
    ]) {
      app.route(base || "/", routes);
    }
    answerErrorsInJson(app);
    return { core, app };
  });
  return {
    fetch: async (request) => (await opened.get()).app.fetch(request),
    close: async () => (await opened.ifOpen())?.core.close(),
  };
}
