// What the wire protocol's requests hold. Unknown fields are ignored, and null is the same as absent.
import { z } from "zod";
import { assertionBody } from "../../service/http/webauthn-bodies.js";
import type { JsonObject } from "../../verify/canonical.js";
import { MAX_ACTION_LENGTH, MAX_RECIPIENT_LENGTH } from "./artifact.js";

/** Counts code points, as the clients that cut text to these lengths do. */
function text(max: number): z.ZodString {
  return z.string().refine((value) => value.length <= 2 * max && [...value].length <= max, {
    error: `Too long: at most ${max} characters`,
  });
}

function optional<Value>(schema: z.ZodType<Value>): z.ZodType<Value | undefined> {
  return schema
    .nullish()
    .transform((value) => value ?? undefined)
    .optional();
}

const agentId = z.string().regex(/^\P{C}{1,128}$/u, "Expected 1 to 128 visible characters");
const userId = z.string().regex(/^\P{C}{1,100}$/u, "Expected 1 to 100 visible characters");
// Taken as it is, since the artifact's hash depends on the order of its keys.
const metadata = z
  .unknown()
  .refine((value) => typeof value === "object" && !Array.isArray(value), "Expected an object")
  .meta({ type: "object" }) as z.ZodType<JsonObject>;

const params = {
  action: text(MAX_ACTION_LENGTH).min(1),
  recipient: text(MAX_RECIPIENT_LENGTH),
  amount: optional(z.number()),
  source: optional(text(256)),
  metadata: optional(metadata),
  // Ignoring it would allow a call outside the bounds that its sender believes are checked.
  mandateId: z.null("Mandates are not supported").optional(),
};

export const agentStartBody = z.object({ agentId, delegationId: optional(text(128)), ...params });
export const personStartBody = z.object({ userId, requireBiometric: optional(z.boolean()), ...params });
export const agentVerifyBody = z.object({
  agentId,
  challenge: z.string().regex(/^\P{C}{1,128}$/u, "Expected a challenge in base64url"),
  signature: text(1024),
});
export const registerStartBody = z.object({
  userId,
  saveMode: optional(z.enum(["passwords", "authenticator"])),
  rotate: optional(z.boolean()),
  assertion: optional(assertionBody),
  invitation: optional(text(128)),
});
export const agentRegisterBody = z.object({ agentId, publicKey: z.string() });
export const consumeBody = z.object({ artifact: z.string() });

/** A body with an `agentId` is an agent's. Choosing first lets an error name the field that is wrong. */
export function agentOrPerson<Agent, Person>(
  agent: z.ZodType<Agent>,
  person: z.ZodType<Person>,
): z.ZodType<Agent | Person> {
  return z.looseObject({}).transform((body, context) => {
    const parsed = ((body.agentId ?? null) === null ? person : agent).safeParse(body);
    if (parsed.success) return parsed.data;
    for (const { path, message } of parsed.error.issues) context.addIssue({ code: "custom", path, message });
    return z.NEVER;
  });
}
