// The wire protocol's part of the OpenAPI document. Request bodies come from the schemas that check them.
import { z } from "zod";
import type {
  ZodOpenApiOperationObject as Operation,
  ZodOpenApiPathItemObject as PathItem,
} from "zod-openapi";
import { assertionBody, registrationBody } from "../../service/http/webauthn-bodies.js";
import * as bodies from "./bodies.js";

type Replies = Record<number, string>;

function responses(replies: Replies): Operation["responses"] {
  const content = { "application/json": { schema: { type: "object" } } } as const;
  return Object.fromEntries(
    Object.entries(replies).map(([status, description]) => [status, { description, content }]),
  );
}

function operation(summary: string, replies: Replies): Operation {
  return {
    summary,
    tags: ["wire protocol"],
    responses: responses({ 401: "The API key is missing, unknown or revoked.", ...replies }),
  };
}

function post(summary: string, schema: z.ZodType, replies: Replies): PathItem {
  const faults = { 400: "The body is malformed.", 413: "The body is too large." };
  const requestBody = { required: true, content: { "application/json": { schema } } };
  return { post: { ...operation(summary, { ...faults, ...replies }), requestBody } };
}

function getById(summary: string, found: string): PathItem {
  const requestParams = { path: z.object({ id: z.string() }) };
  return { get: { ...operation(summary, { 200: found, 404: "There is none." }), requestParams } };
}

export const paths: Record<string, PathItem> = {
  "/.well-known/fs-keys.json": {
    get: {
      summary: "The key that signs artifacts",
      tags: ["wire protocol"],
      security: [],
      responses: responses({ 200: "`{ keys, callseal }`" }),
    },
  },
  "/challenge/start": post("Start a challenge", z.union([bodies.agentStartBody, bodies.personStartBody]), {
    200: "`{ challenge, agentId, delegationId, expiresIn, intent }`, or WebAuthn request options with `intent`.",
    403: '`{ decision: "deny", reason, error }`',
  }),
  "/challenge/verify": post("Answer a challenge", z.union([bodies.agentVerifyBody, assertionBody]), {
    200: '`{ decision: "allow", signalId, artifact, ... }` or `{ decision: "deny", reason }`',
  }),
  "/artifact/consume": post("Use an artifact, once", bodies.consumeBody, {
    200: "`{ consumed: true }`",
    409: "`{ consumed: false, reason, error }`",
  }),
  "/signal/{id}": getById("Look up an allow", "What was allowed, when, and who signed."),
  "/register/start": post("Start registering a user's passkey", bodies.registerStartBody, {
    200: "WebAuthn creation options.",
    403: "The name is an approver's, or the replacement lacks consent.",
    409: "`credential_exists`",
  }),
  "/register/complete": post("Finish registering a user's passkey", registrationBody, {
    200: '`{ status: "registered", userId }`',
    403: "The challenge, the page or the passkey was not accepted.",
    409: "`credential_exists`",
  }),
  "/agent/register": post("Add an agent, or replace its key", bodies.agentRegisterBody, {
    200: "`{ status, agentId, registeredAt, delegationInvalidated }`",
  }),
  "/agent/list": { get: operation("List the agents", { 200: "`{ agents }`" }) },
  "/agent/delegation/{id}/status": getById(
    "Look up a delegation, by its id or its agent's",
    "`{ status, delegationId, expiresAt }`",
  ),
};
