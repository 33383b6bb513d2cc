import { Hono } from "hono";
import type { Site } from "../http/site.js";

export function consoleRoutes(_site: Site): Hono {
  return new Hono();
}
