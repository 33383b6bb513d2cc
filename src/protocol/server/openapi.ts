import type { z } from "zod";
import type { ZodOpenApiContentObject, ZodOpenApiOperationObject, ZodOpenApiPathsObject } from "zod-openapi";
import * as shapes from "../../service/shapes.js";
import { type Operation, ROUTES } from "../operations.js";
import { AGENT_HEADER } from "../token.js";

const failure = { description: "`{ error, code }`" };

const json = (schema: z.ZodType): ZodOpenApiContentObject => ({ "application/json": { schema } });

function describe({ summary, body, reply }: Operation): ZodOpenApiOperationObject {
  return {
    summary,
    parameters: [{ in: "header", name: AGENT_HEADER, required: true, schema: { type: "string" } }],
    requestBody: { required: true, content: json(body(shapes)) },
    responses: { 200: { description: "The outcome", content: json(reply(shapes)) }, default: failure },
  };
}

export function describeAgentApi(): ZodOpenApiPathsObject {
  const responses = { 200: { description: "`{ url }`" }, default: failure };
  return {
    ...Object.fromEntries(ROUTES.map((entry) => [`/v1/${entry.path}`, { post: describe(entry) }])),
    "/v1/site": { get: { summary: "The address that people open", security: [], responses } },
  };
}
