import { Hono } from "hono";
import type { Core } from "../service/core.js";
import { first } from "../store/sql.js";
import type { Metrics } from "./metrics.js";

/** What an orchestrator and a monitor ask for. `core` throws while the store cannot be opened. */
export function probeRoutes(metrics: Metrics, core: () => Core): Hono {
  return new Hono()
    .get("/healthz", (context) => context.json({ status: "ok" }))
    .get("/readyz", async (context) => {
      const { database, journal } = core();
      await database.read(first`select max(version) from migrations`);
      if (journal.failing) await journal.flush();
      return context.json({ status: "ready" });
    })
    .get("/metrics", (context) =>
      context.body(metrics.text(), 200, { "content-type": "text/plain; version=0.0.4; charset=utf-8" }),
    );
}
