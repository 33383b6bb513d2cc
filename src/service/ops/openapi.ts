import { createRequire } from "node:module";
import { describeAgentApi } from "../agent-api/openapi.js";
import { paths } from "../wire/openapi.js";

/** An operation that takes no API key. */
function open(summary: string, ...parameters: string[]): object {
  return {
    summary,
    security: [],
    parameters: parameters.map((name) => ({ name, in: "path", required: true, schema: { type: "string" } })),
    responses: { 200: { description: "Success" }, default: { description: "`{ error, code }`" } },
  };
}

const OWN_PATHS = {
  "/healthz": { get: open("Answers while the process runs") },
  "/readyz": { get: open("Answers 200 while the store can be used") },
  "/metrics": { get: open("Prometheus metrics") },
  "/openapi.json": { get: open("This document") },
  "/assets/{name}": { get: open("A script or style sheet of the pages", "name") },
  "/approve/{id}": { get: open("The page where a person answers a request", "id") },
  "/enroll/{token}": { get: open("The page where a person enrols a passkey", "token") },
  "/api/requests/{id}": { get: open("A request, as its page shows it", "id") },
  "/api/requests/{id}/approve": { post: open("Approve a request with a WebAuthn assertion", "id") },
  "/api/requests/{id}/reject": { post: open("Reject a request", "id") },
  "/api/invitations/{token}": {
    get: open("An invitation's WebAuthn registration options", "token"),
    post: open("Enrol a passkey with a WebAuthn registration response", "token"),
  },
};

export function openApiDocument(url: string): object {
  const { version } = createRequire(import.meta.url)("callseal/package.json");
  return {
    openapi: "3.1.0",
    info: { title: "callseal service", version },
    servers: [{ url }],
    security: [{ apiKey: [] }],
    components: { securitySchemes: { apiKey: { type: "http", scheme: "bearer" } } },
    paths: { ...describeAgentApi(), ...paths, ...OWN_PATHS },
  };
}
