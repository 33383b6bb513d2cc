import { Hono } from "hono";
import type { Site } from "../http/site.js";

export function wireRoutes(_site: Site): Hono {
  return new Hono();
}
