import { z } from "zod";
import * as shapes from "../../service/shapes.js";
import { ENTRIES, type Operation } from "../operations.js";
import { AGENT_HEADER } from "../token.js";

const failure = { description: "`{ error, code }`" };

function json(schema: z.ZodType): object {
  return { "application/json": { schema: z.toJSONSchema(schema, { io: "input", unrepresentable: "any" }) } };
}

function describe({ summary, body, reply }: Operation): object {
  return {
    summary,
    parameters: [{ in: "header", name: AGENT_HEADER, required: true, schema: { type: "string" } }],
    requestBody: { required: true, content: json(body(shapes)) },
    responses: { 200: { description: "The outcome", content: json(reply(shapes)) }, default: failure },
  };
}

export function describeAgentApi(): Record<string, object> {
  const responses = { 200: { description: "`{ url }`" }, default: failure };
  return {
    ...Object.fromEntries(ENTRIES.map(([, entry]) => [`/v1/${entry.path}`, { post: describe(entry) }])),
    "/v1/site": { get: { summary: "The address that people open", security: [], responses } },
  };
}
