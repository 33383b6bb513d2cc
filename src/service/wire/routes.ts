import { Hono } from "hono";
import { sha256 } from "#crypto";
import type { Site } from "../http/site.js";

export function wireRoutes({ core }: Site): Hono {
  const app = new Hono();
  const x = core.signer.publicKey;
  app.get("/.well-known/fs-keys.json", (context) =>
    context.json({ keys: [{ kid: sha256(x), kty: "OKP", crv: "Ed25519", x }], callseal: { api: 1 } }),
  );
  return app;
}
