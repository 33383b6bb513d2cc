import { createDocument, type ZodOpenApiOperationObject } from "zod-openapi";
import { VERSION } from "../built-file.js";
import { paths as wirePaths } from "../fortsignal/server/openapi.js";
import { describeAgentApi } from "../protocol/server/openapi.js";
import { paths as consolePaths } from "../service/http/console/openapi.js";

/** An operation that takes no API key. */
function open(summary: string): ZodOpenApiOperationObject {
  return {
    summary,
    security: [],
    responses: { 200: { description: "Success" }, default: { description: "`{ error, code }`" } },
  };
}

const OWN_PATHS = {
  "/healthz": { get: open("Answers while the process runs") },
  "/readyz": { get: open("Answers 200 while the store can be used") },
  "/metrics": { get: open("Prometheus metrics") },
  "/openapi.json": { get: open("This document") },
  "/": { get: open("Redirects to the console") },
  "/console": { get: open("Redirects to the console") },
};

export function openApiDocument(url: string): object {
  const document = {
    openapi: "3.1.0",
    info: { title: "callseal service", version: VERSION },
    servers: [{ url }],
    security: [{ apiKey: [] }],
    components: { securitySchemes: { apiKey: { type: "http", scheme: "bearer" } } },
    paths: { ...describeAgentApi(), ...wirePaths, ...consolePaths, ...OWN_PATHS },
  } satisfies Parameters<typeof createDocument>[0];
  return createDocument(document, {
    // In zod that is a frozen value. In OpenAPI it is a field that a client must not send.
    override: ({ jsonSchema }) => {
      delete jsonSchema.readOnly;
    },
  });
}
