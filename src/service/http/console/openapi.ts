import { z } from "zod";
import type { ZodOpenApiPathItemObject as PathItem } from "zod-openapi";
import { editBody, rejectBody, revokeBody } from "../pages.js";
import { assertionBody, registrationBody } from "../webauthn-bodies.js";
import { ACTIVITY_ENDPOINTS } from "./activity-endpoints.js";
import { ADMIN_ENDPOINTS } from "./admin-endpoints.js";
import { INBOX_ENDPOINTS } from "./inbox-endpoints.js";
import { MEMBER_ENDPOINTS } from "./member-endpoints.js";
import { SETUP_ENDPOINTS } from "./setup-endpoints.js";

const WHO = {
  anyone: "Takes no session.",
  member: "Takes the session cookie of an approver, administrator or auditor.",
  reader: "Takes the session cookie of an administrator or auditor.",
  administrator: "Takes the session cookie of an administrator.",
};

function operation(summary: string, description: string, body?: z.ZodType): PathItem {
  return {
    [body ? "post" : "get"]: {
      summary,
      description: body ? `${description} The Origin header must be the service's own.` : description,
      security: [],
      ...(body && { requestBody: { required: true, content: { "application/json": { schema: body } } } }),
      responses: {
        200: { description: "Done." },
        "4XX": { description: "Refused, with `{ error, code }`." },
      },
    },
  };
}

function byLink(name: string, ...operations: [summary: string, body?: z.ZodType][]): PathItem {
  return Object.assign(
    { parameters: [{ name, in: "path", required: true, schema: { type: "string" } }] },
    ...operations.map(([summary, body]) => operation(summary, WHO.anyone, body)),
  );
}

/** The OpenAPI paths of the console, and of the approval and enrolment pages. */
export const paths: Record<string, PathItem> = {
  "/console/": operation("The console's page", WHO.anyone),
  ...Object.fromEntries(
    [
      ...MEMBER_ENDPOINTS,
      ...INBOX_ENDPOINTS,
      ...ACTIVITY_ENDPOINTS,
      ...ADMIN_ENDPOINTS,
      ...SETUP_ENDPOINTS,
    ].map(({ path, summary, access, body }) => [
      `/api/console/${path}`,
      operation(summary, WHO[access], body),
    ]),
  ),
  "/assets/{name}": byLink("name", ["A page's script or style sheet"]),
  "/approve/{id}": byLink("id", ["The approval page"]),
  "/enroll/{token}": byLink("token", ["The enrolment page"]),
  "/api/requests/{id}": byLink("id", ["A request, with all that a signature on it covers"]),
  "/api/requests/{id}/turn": byLink("id", ["The requests of the same turn and user, each with its state"]),
  "/api/requests/{id}/approve": byLink("id", ["Approve a request with a passkey", assertionBody]),
  "/api/requests/{id}/grant": byLink("id", [
    "Answer a request with a signed grant",
    z.object({ assertion: assertionBody, bounds: z.looseObject({}) }),
  ]),
  "/api/requests/{id}/edit": byLink("id", ["Change some arguments, and sign the changed call", editBody]),
  "/api/requests/{id}/revoke": byLink("id", ["Revoke the grant that answered a request", revokeBody]),
  "/api/requests/{id}/reject": byLink("id", ["Reject a request", rejectBody]),
  "/api/invitations/{token}": byLink("token", ["An open invitation"], ["Enrol a passkey", registrationBody]),
};
